import { setup } from 'xstate';
import { spyTool } from '../support/agent.ts';

const machine = setup({ guards: { isReturnable: ({ event }) => event.input.sku === 'hat' } }).createMachine({
  id: 'returns',
  initial: 'anonymous',
  states: {
    anonymous: { description: 'Find the customer first.', on: { identify: 'identifying' } },
    identifying: {
      on: { 'identify.done': 'choosing', 'identify.error': 'anonymous', 'identify.unknown': 'anonymous' },
    },
    choosing: {
      description: 'Ask what is to go back.',
      on: { choose: { guard: 'isReturnable', target: 'confirming' } },
    },
    confirming: { description: 'Wait for the customer to confirm.', on: { confirmed: 'ready' } },
    ready: { on: { refund: 'refunded' } },
    refunded: { type: 'final' },
  },
});

/** The options of an agent that takes back a purchase, step by step. */
export function returns() {
  const tools = ['identify', 'choose', 'refund'].map((name) => spyTool(name));
  return { tools, workflow: { machine, governs: tools } };
}

import { setup } from 'xstate';
import { defineTool } from '../../src/index.ts';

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
export function returns(run = (_name: string): unknown => undefined) {
  const tools = ['identify', 'choose', 'refund'].map((name) =>
    defineTool({ name, description: `The ${name} step`, input: { type: 'object' }, run: () => run(name) ?? 'Done.' }),
  );
  return { tools, workflow: { machine, governs: tools } };
}

import { assign, createMachine } from 'xstate';
import { scripted, spyTool } from '../support/agent.ts';

export const returns = createMachine({
  context: ({ input }) => ({ shop: input?.shop ?? 'none' }),
  initial: 'anonymous',
  states: {
    anonymous: { description: 'Find the customer first.', on: { identify: 'identifying' } },
    identifying: {
      on: {
        'identify.done': { target: 'choosing', actions: assign({ customer: ({ event }) => event.output }) },
        'identify.error': 'anonymous',
        'identify.unknown': 'anonymous',
      },
    },
    choosing: { on: { choose: { guard: ({ event }) => event.input.sku === 'hat', target: 'confirming' } } },
    confirming: { description: 'Wait for the customer.', on: { confirmed: 'ready' } },
    ready: { on: { refund: 'refunding', withdrawn: 'confirming' } },
    refunding: { on: { 'refund.done': 'refunded', 'refund.error': 'needsHuman', 'refund.unknown': 'needsHuman' } },
    refunded: { type: 'final' },
    needsHuman: { tags: 'idle', on: { settled: 'refunded' } },
  },
});

export const READY = { value: 'ready', context: {} };
export const [IDENTIFY, CHOOSE, REFUND] = [
  { tool: 'identify' },
  { tool: 'choose', input: { sku: 'hat' } },
  { tool: 'refund' },
];

export function returnsTools(refundPolicy = {}) {
  const identify = spyTool('identify', { readOnly: true, run: () => ({ id: 7 }) });
  const governs = [
    identify,
    spyTool('choose'),
    refundPolicy.definition ? refundPolicy : spyTool('refund', refundPolicy),
  ];
  return { tools: [...governs, spyTool('faq')], workflow: { machine: returns, governs } };
}

export function returnsAgent(script, options = {}, refundPolicy = {}) {
  const parts = returnsTools(refundPolicy);
  return { ...scripted(script, { ...parts, ...options }), refund: parts.tools[2] };
}

export const changesIn = (records) =>
  records.filter(({ type }) => type === 'workflow_changed').map(({ event }) => event.type);

import { type AgentOptions, createAgent, defineTool } from 'turnchart';
import { createMachine } from 'xstate';
import * as z from 'zod';
import type { Payments } from './payments.ts';

/** A returns desk. `inDoubt` is the state that follows a refund which may or may not have gone through. */
export function returnsAgent(client: AgentOptions['client'], payments: Payments, inDoubt: 'ready' | 'needsHuman') {
  const machine = createMachine({
    id: 'returns',
    initial: 'choosing',
    states: {
      choosing: { on: { choose: { guard: ({ event }) => event.input.sku !== 'tv', target: 'confirming' } } },
      confirming: { on: { confirmed: 'ready' } },
      ready: { on: { refund: 'refunding' } },
      refunding: { on: { 'refund.done': 'refunded', 'refund.error': 'needsHuman', 'refund.unknown': inDoubt } },
      refunded: { type: 'final' },
      needsHuman: { tags: 'idle' },
    },
  });
  const choose = defineTool({
    name: 'choose',
    description: 'Choose the item to return',
    input: z.object({ sku: z.string() }),
    run: () => 'Chosen',
  });
  const refund = defineTool({
    name: 'refund',
    description: 'Refund the chosen item',
    input: z.object({}),
    run: () => payments.refund('A-17').then(() => 'Refunded'),
  });
  const governs = [choose, refund];
  return createAgent({ client, model: 'claude-sonnet-5-6', tools: governs, workflow: { machine, governs } });
}

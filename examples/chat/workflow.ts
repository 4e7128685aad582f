import type { WorkflowEvents } from 'turnchart';
import { assign, setup } from 'xstate';
import type { Order } from './shop.ts';
import { findOrder, refund } from './tools.ts';

const governs = [findOrder, refund];

/** Whatever the model is told, it can refund only the customer's own order, for no more than it cost, and once. */
const machine = setup({
  types: { context: {} as { found?: Order }, events: {} as WorkflowEvents<typeof governs> },
}).createMachine({
  context: {},
  initial: 'browsing',
  on: { find_order: {} },
  states: {
    browsing: {
      description: 'Find the order before you promise anything.',
      on: {
        'find_order.done': [
          { guard: ({ event }) => event.output.isRefunded, target: 'refunded' },
          { target: 'refundable', actions: assign({ found: ({ event }) => event.output }) },
        ],
        'find_order.error': {},
        'find_order.unknown': {},
      },
    },
    refundable: {
      description: 'No refund has been paid. A manager decides on each request.',
      on: {
        refund: {
          guard: ({ context: { found }, event: { input } }) =>
            input.order === found?.order && input.dollars <= found.dollars,
          target: 'refunding',
        },
      },
    },
    refunding: { on: { 'refund.done': 'refunded', 'refund.error': 'inDoubt', 'refund.unknown': 'inDoubt' } },
    refunded: { description: 'The order has been refunded.', tags: 'idle' },
    inDoubt: { description: 'The refund may have gone through. Say so, and never that it failed.', tags: 'idle' },
  },
});

export const workflow = { machine, governs };

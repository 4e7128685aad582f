import type { WorkflowEvents } from 'turnchart';
import { assign, setup } from 'xstate';
import type { governs, Item } from './tools.ts';

/** A tool is on offer only in a state that has a transition for its name. A state's description guides the model. */
export const machine = setup({
  types: {
    context: {} as { items: Item[]; chosen?: Item },
    events: {} as WorkflowEvents<typeof governs> | { type: 'confirmed' },
  },
}).createMachine({
  context: { items: [] },
  initial: 'anonymous',
  states: {
    anonymous: { description: 'Find the customer first.', on: { identify: 'identifying' } },
    identifying: {
      on: {
        'identify.done': { target: 'choosing', actions: assign({ items: ({ event }) => event.output }) },
        'identify.error': 'anonymous',
        'identify.unknown': 'anonymous',
      },
    },
    choosing: {
      description: 'Choose one of the returnable items that the customer bought.',
      on: {
        choose: {
          guard: ({ context, event }) =>
            context.items.some((item) => item.sku === event.input.sku && item.isReturnable),
          target: 'confirming',
          actions: assign({ chosen: ({ context, event }) => context.items.find(({ sku }) => sku === event.input.sku) }),
        },
      },
    },
    // No tool is named `confirmed`, so only the host can send it.
    confirming: { description: 'Ask the customer to press Confirm.', on: { confirmed: 'ready' } },
    ready: {
      description: 'Refund the chosen item at its price.',
      on: {
        refund: {
          guard: ({ context: { chosen }, event: { input } }) =>
            input.sku === chosen?.sku && input.cents === chosen.cents,
          target: 'refunding',
        },
      },
    },
    refunding: { on: { 'refund.done': 'refunded', 'refund.error': 'needsHuman', 'refund.unknown': 'needsHuman' } },
    refunded: { type: 'final' },
    needsHuman: { description: 'Say that a colleague will look into the refund.', tags: 'idle' },
  },
});

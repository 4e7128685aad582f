import { defineTool, type ToolContext } from 'turnchart';
import * as z from 'zod';
import type { Shop } from './shop.ts';

/** What the server gives each tool. The model cannot choose whose order is read. */
export type Visit = { shop: Shop; customer: string };

export const findOrder = defineTool({
  name: 'find_order',
  description: "Find the customer's latest order",
  input: z.object({}),
  readOnly: true,
  run: (_, { context }: ToolContext<Visit>) => context.shop.orderOf(context.customer),
});

export const refund = defineTool({
  name: 'refund',
  description: 'Refund an order',
  input: z.object({ order: z.int(), dollars: z.number().positive() }),
  needsApproval: true,
  async run({ order, dollars }, { context }: ToolContext<Visit>) {
    await context.shop.refund(order, dollars);
    return 'The refund is paid.';
  },
});

export const ship = defineTool({
  name: 'ship',
  description: 'Send the item of an order again, free of charge',
  input: z.object({ order: z.int() }),
  needsApproval: true,
  run: () => 'It is on its way.',
});

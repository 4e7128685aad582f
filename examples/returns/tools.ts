import { defineTool } from 'turnchart';
import * as z from 'zod';

const ORDERS = new Map([
  [
    'ada@example.com',
    [
      { sku: 'hat', cents: 2500, isReturnable: true },
      { sku: 'socks', cents: 900, isReturnable: false },
    ],
  ],
]);

export type Item = { sku: string; cents: number; isReturnable: boolean };

/** Stands in for the payment provider. */
export const refunds: { sku: string; cents: number }[] = [];

const identify = defineTool({
  name: 'identify',
  description: 'Find a customer, and list what they bought',
  input: z.object({ email: z.email() }),
  run: ({ email }): Item[] => {
    const items = ORDERS.get(email);
    if (!items) throw new Error(`No customer has the address ${email}.`);
    return items;
  },
});

const choose = defineTool({
  name: 'choose',
  description: 'Choose the item to return',
  input: z.object({ sku: z.string() }),
  run: () => 'The customer is shown a button to confirm the return.',
});

const refund = defineTool({
  name: 'refund',
  description: 'Refund an item',
  input: z.object({ sku: z.string(), cents: z.int() }),
  run: (payment) => {
    refunds.push(payment);
    return 'The refund is paid.';
  },
});

export const governs = [identify, choose, refund];

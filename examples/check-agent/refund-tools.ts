import { defineTool, type Tool } from 'turnchart';
import * as z from 'zod';
import type { Payments } from './payments.ts';

const refund = {
  name: 'refund',
  description: 'Refund an order in full',
  input: z.object({ order: z.string() }),
  needsApproval: true,
  idempotent: true,
};

/** Looks idempotent, and passes a test that calls it twice. But what it remembers dies with the process. */
export function faultyRefund(payments: Payments): Tool {
  const refunded = new Set<string>();
  return defineTool({
    ...refund,
    async run({ order }) {
      if (refunded.has(order)) return 'Already refunded';
      refunded.add(order);
      await payments.refund(order);
      return 'Refunded';
    },
  });
}

/** Leaves the remembering to the provider. A call's id is the same after a crash. */
export function mendedRefund(payments: Payments): Tool {
  return defineTool({
    ...refund,
    async run({ order }, { toolCallId }) {
      await payments.refund(order, toolCallId);
      return 'Refunded';
    },
  });
}

import { type Agent, type AgentOptions, createAgent, defineTool, type Store } from 'turnchart';
import * as z from 'zod';

const findOrder = defineTool({
  name: 'find_order',
  description: "Find the customer's latest order",
  input: z.object({}),
  readOnly: true,
  run: () => ({ order: 1042, item: 'Copper kettle', dollars: 89, delivered: 'Tuesday', supplierCost: 31 }),
});

const refund = defineTool({
  name: 'refund',
  description: 'Refund an order',
  input: z.object({ order: z.int(), dollars: z.number().positive() }),
  needsApproval: true,
  run({ order, dollars }) {
    console.log(`Refunded $${dollars} for order ${order}`);
    return 'Refunded.';
  },
});

export function supportAgent(client: AgentOptions['client'], store: Store): Agent {
  const system = 'You answer the customers of Kettle & Cup, a tea shop.';
  return createAgent({ client, store, model: 'claude-sonnet-5-6', system, tools: [findOrder, refund], maxTurns: 10 });
}

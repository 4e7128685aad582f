import { createAgent, defineTool } from 'turnchart';
import { fakeApi } from 'turnchart/testing';
import * as z from 'zod';

const refund = defineTool({
  name: 'refund',
  description: 'Refund an order',
  input: z.object({ order: z.number() }),
  needsApproval: true,
  run: ({ order }) => `Order ${order} was refunded by process ${process.pid}.`,
});

// It answers from the history, so any worker can carry on. For the real model, pass `new Anthropic()` as the client.
const { client } = fakeApi(({ history }) =>
  history.length === 1
    ? ['That needs a manager.', { tool: 'refund', input: { order: 7 } }]
    : 'Your refund is on its way.',
);

export const agent = createAgent({ client, model: 'claude-sonnet-5-6', tools: [refund] });

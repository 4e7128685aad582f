import { createAgent, defineTool } from 'turnchart';
import * as z from 'zod';
import { client } from './model.ts';

export interface Customer {
  name: string;
  plan: 'free' | 'business';
}

const customers: Record<string, Customer> = {
  c1: { name: 'Corner Bakery', plan: 'free' },
  c2: { name: 'Harbour Freight', plan: 'business' },
};

const account = defineTool({
  name: 'account',
  description: "Read the account of the ticket's customer",
  input: z.object({}),
  readOnly: true,
  run: (_, { context }: { context: Customer | undefined }) => context,
});

export const Credit = z.object({ dollars: z.number().positive() });

const credit = defineTool({
  name: 'credit',
  description: "Credit the customer's account",
  input: Credit,
  needsApproval: true,
  run: ({ dollars }) => `Credited $${dollars}.`,
});

export const Verdict = z.object({
  team: z.enum(['billing', 'engineering', 'none']),
  urgent: z.boolean(),
  note: z.string().describe('One sentence for the team, or the reply to the customer if no team is needed'),
});

// The machine's input is JSON, so it names the customer, and the tools get the record.
export const agent = createAgent({
  client,
  model: 'claude-sonnet-5-6',
  system: 'Triage the support ticket.',
  tools: [account, credit],
  output: Verdict,
  maxTurns: 5,
}).with({ context: ({ customerId }: { customerId: string }) => customers[customerId] });

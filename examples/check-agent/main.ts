import { createAgent, type Tool } from 'turnchart';
import { checkAgent, fakeApi, InvariantError } from 'turnchart/testing';
import { Payments } from './payments.ts';
import { faultyRefund, mendedRefund } from './refund-tools.ts';

// An app passes its real client here. checkAgent never uses it.
const { client } = fakeApi([]);

async function check(refundTool: (payments: Payments) => Tool): Promise<string> {
  try {
    const { variants } = await checkAgent({
      world: () => new Payments(),
      agent: (payments) => createAgent({ client, model: 'claude-sonnet-5-6', tools: [refundTool(payments)] }),
      prompt: 'Order A-17 arrived broken. Please refund it.',
      script: [[{ tool: 'refund', input: { order: 'A-17' } }], 'Your refund is on its way.'],
      invariants: { 'a refund is never issued twice': ({ world }) => world.refunds.length <= 1 },
      depth: 2,
    });
    return `All ${variants} variants pass.`;
  } catch (error) {
    if (error instanceof InvariantError) return error.message;
    throw error;
  }
}

console.log(`The tool that remembers refunds in memory\n\n${await check(faultyRefund)}\n`);
console.log(`The tool that passes toolCallId as an idempotency key\n\n${await check(mendedRefund)}`);

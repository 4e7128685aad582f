import { anyModel, checkAgent, fakeApi, InvariantError } from 'turnchart/testing';
import { Payments } from './payments.ts';
import { returnsAgent } from './returns.ts';

// An app passes its real client here. checkAgent never uses it.
const { client } = fakeApi([]);

async function check(inDoubt: 'ready' | 'needsHuman'): Promise<string> {
  try {
    const { variants, exhaustive } = await checkAgent({
      world: () => new Payments(),
      agent: (payments) => returnsAgent(client, payments, inDoubt),
      prompt: 'I want to return a hat.',
      script: anyModel({ calls: 6, inputs: { choose: [{ sku: 'hat' }, { sku: 'tv' }] } }),
      events: [{ type: 'confirmed' }],
      reaches: ['refunded'],
      invariants: { 'a refund is never issued twice': ({ world }) => world.refunds.length <= 1 },
    });
    return `All ${variants} variants pass, and the search was ${exhaustive ? 'exhaustive' : 'cut short'}.`;
  } catch (error) {
    if (error instanceof InvariantError) return error.message;
    throw error;
  }
}

console.log(`When a refund's outcome is unknown, the workflow goes back to ready\n\n${await check('ready')}\n`);
console.log(`When a refund's outcome is unknown, a human takes over\n\n${await check('needsHuman')}`);

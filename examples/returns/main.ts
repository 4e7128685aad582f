import { createAgent, memoryStore } from 'turnchart';
import { machine } from './machine.ts';
import { client } from './model.ts';
import { governs, refunds } from './tools.ts';

const agent = createAgent({
  client,
  model: 'claude-sonnet-5-6',
  store: memoryStore(),
  tools: governs,
  workflow: { machine, governs },
});
const conversationId = 'return-1';

async function say(prompt: string): Promise<void> {
  console.log(`Customer: ${prompt}`);
  const exchange = agent.start(prompt, { conversationId });
  exchange.on('workflow_changed', ({ workflow }) => console.log(`  → ${workflow.value}`));
  exchange.on('tool_end', ({ name, outcome, content }) =>
    console.log(`  ${name}: ${outcome}${outcome === 'denied' ? `. The model is told: ${content}` : ''}`),
  );
  console.log(`Agent: ${(await exchange.result).text}\n`);
}

await say('I am ada@example.com, and I want my money back for the socks and the hat.');
console.log('The customer presses Confirm.\n');
await agent.sendEvent(conversationId, { type: 'confirmed' });
await say('I have confirmed.');
console.log(`Paid: ${JSON.stringify(refunds)}`);

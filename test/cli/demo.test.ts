import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { changesIn, createDemo, scenarios } from '../../src/cli/demo/index.ts';
import { summaryLine } from '../../src/cli/terminal/progress.ts';

async function demo(scenario) {
  const made = await createDemo({ ...scenario, paceMs: 0 });
  onTestFinished(() => rmSync(made.folder, { recursive: true }));
  return made;
}

test('the reference scenario takes 3 turns, 2 tool rounds and 3 calls, and fixes the file', async () => {
  const { agent, prompt, folder, api } = await demo(scenarios.reference);
  const result = await agent.run(prompt);
  expect(result).toMatchObject({ stopReason: 'end_turn', turns: 3, toolRounds: 2, toolCalls: 3 });
  expect(summaryLine(result)).toBe('[turns: 3 | tokens: 1500 in (800 cached) / 320 out]');
  expect(readFileSync(join(folder, 'src/cart.js'), 'utf8')).toContain('cents += item.price * item.quantity;');
  expect(JSON.stringify(api.requests[1].messages)).toContain('src/checkout.js:4');
});

test('the paced scenario retries once, and edits after an approval', async () => {
  const { agent, prompt, folder } = await demo(scenarios.paced);
  const result = await agent.run(prompt, { onApproval: () => true });
  expect(result.llmCalls.map(({ outcome }) => outcome)).toEqual(['failed', 'completed', 'completed', 'completed']);
  expect(result.toolCalls).toBe(4);
  expect(await changesIn(folder)).toMatchObject([{ path: 'src/cart.js', line: 4 }]);
});

test('after a denial the scripted model does not claim a fix', async () => {
  const { agent, prompt, folder } = await demo(scenarios.paced);
  expect((await agent.run(prompt, { onApproval: () => false })).text).toMatch(/^I changed nothing/);
  expect(await changesIn(folder)).toEqual([]);
});

/** Takes the pictures in docs/images. Build first, then: npx tsx scripts/screenshots.ts */

import { createDemo, scenarios } from '../src/cli/demo/index.ts';
import { createAgent } from '../src/index.ts';
import { fakeApi } from '../src/testing/index.ts';
import { launchBrowser } from '../test/support/browser.ts';
import { returns } from '../test/visualize/returns.ts';
import { startInspector } from '../visualize/index.ts';

const { url, inspect, close } = await startInspector();
const browser = await launchBrowser();
const viewport = { width: 1280, height: 720 };
const page = await browser.newPage({ viewport, deviceScaleFactor: 2, reducedMotion: 'reduce' });

async function shoot(name: string): Promise<void> {
  await page.mouse.move(0, 0);
  for (const [colorScheme, suffix] of [
    ['light', ''],
    ['dark', '-dark'],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `docs/images/${name}${suffix}.png` });
  }
}

const { client } = fakeApi([
  ['I will look you up first.', { tool: 'identify', input: { email: 'ada@example.com' } }],
  [{ tool: 'choose', input: { sku: 'tv' } }],
  'I am sorry, but a TV cannot be returned.',
]);
await createAgent({ client, model: 'scripted-model', inspect, ...returns() }).run('I want to return my TV');
await page.goto(url);
for (const scenario of [{ ...scenarios.reference, prompt: 'Why does checkout undercharge?' }, scenarios.paced]) {
  const { agent, prompt } = await createDemo(scenario);
  agent.with({ inspect }).start(prompt);
}
await page.getByRole('button', { name: 'Approve' }).click({ trial: true });
await page
  .getByRole('treeitem', { name: /scripted-model/ })
  .last()
  .click();
await shoot('inspector');

await page.getByRole('button', { name: /^I want to return/ }).click();
await page.getByRole('button', { name: /^choose tv/ }).click();
await page.locator('.is-active[data-state="returns.choosing"]').waitFor();
await shoot('inspector-workflow');
await browser.close();
await close();

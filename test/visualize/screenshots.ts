/** Takes the pictures in docs/images. Build first, then: npx tsx test/visualize/screenshots.ts */

import { createDemo, scenarios } from '../../src/cli/demo/index.ts';
import { startInspector } from '../../visualize/index.ts';
import { launchBrowser } from '../support/browser.ts';

const { url, inspect, close } = await startInspector();
const browser = await launchBrowser();
const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, deviceScaleFactor: 2 });
await page.goto(url);
for (const scenario of [{ ...scenarios.reference, prompt: 'Why does checkout undercharge?' }, scenarios.paced]) {
  const { agent, prompt } = await createDemo(scenario);
  agent.with({ inspect }).start(prompt);
}
await page.getByRole('button', { name: 'Approve' }).waitFor();
await page
  .getByRole('treeitem', { name: /scripted-model/ })
  .last()
  .click();
await page.mouse.move(0, 0);
await page.waitForTimeout(500);
await page.screenshot({ path: 'docs/images/inspector.png' });
await page.emulateMedia({ colorScheme: 'dark' });
await page.screenshot({ path: 'docs/images/inspector-dark.png' });
await browser.close();
await close();

/**
 * Prints how a trace grows, how fast a long one opens and scrubs, and how fast a long list is searched.
 *  Build first, then: npx tsx test/visualize/measure.ts
 */
import { loadavg } from 'node:os';
import { createAgent, defineTool } from 'turnchart';
import { fakeApi } from 'turnchart/testing';
import { readTrace, startInspector } from 'turnchart/visualize';
import { launchBrowser } from '../support/browser.ts';

async function traceFile(calls) {
  const { inspect, trace, close } = await startInspector();
  const { client } = fakeApi((_request, index) =>
    index + 1 < calls ? [`Reading file ${index}.`, { tool: 'read', input: { path: `${index}.ts` } }] : 'All read.',
  );
  const read = defineTool({ name: 'read', description: 'Read', input: { type: 'object' }, run: () => 'x'.repeat(200) });
  await createAgent({ client, model: 'scripted-model', tools: [read], thread: true, inspect }).run('Read them all');
  await close();
  const text = JSON.stringify(trace());
  console.log(`${calls} model calls: ${(text.length / 1e6).toFixed(1)} MB`);
  return text;
}

await traceFile(500);
const text = await traceFile(2000);
const browser = await launchBrowser();
for (let round = 0; round < 3; round++) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Performance.enable');
  const pageCpu = async () =>
    1000 * (await devtools.send('Performance.getMetrics')).metrics.find(({ name }) => name === 'ThreadTime').value;
  const before = await pageCpu();
  const start = performance.now();
  const { url, close } = await startInspector({ trace: readTrace(text) });
  await page.goto(url);
  await page.waitForFunction(() => document.querySelector('.is-active[data-state="exchange.answered"]'));
  const shown = performance.now();
  const opened = await pageCpu();
  // Each frame jumps to a far step.
  const frames = await page.evaluate(`(async () => {
    const slider = document.querySelector('[type=range]');
    const times = [];
    for (let jump = 1; jump <= 100; jump++) {
      const before = performance.now();
      slider.valueAsNumber = (jump * 7919) % slider.max;
      slider.dispatchEvent(new Event('input', { bubbles: true }));
      await new Promise(requestAnimationFrame);
      times.push(performance.now() - before);
    }
    return times.sort((a, b) => a - b);
  })()`);
  const ms = (value) => `${Math.round(value)} ms`;
  console.log(
    `opens in ${ms(shown - start)}, median frame ${ms(frames[50])}, load ${loadavg()[0]}.`,
    `CPU of the page's thread: ${ms(opened - before)} to open, ${ms(((await pageCpu()) - opened) / 100)} a frame.`,
  );
  await page.close();
  await close();
}

const listing = await startInspector();
const agent = createAgent({ client: fakeApi(() => 'Done.').client, model: 'scripted-model', inspect: listing.inspect });
for (let order = 0; order < 500; order++) await agent.run(`Where is order ${order}?`);
const page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
await page.goto(listing.url);
await page.getByText('500 Exchanges').waitFor();
// React renders an input event at once, and reading a height makes the browser lay the result out.
const keys = await page.evaluate(`(() => {
  const input = document.querySelector('[type=search]');
  const times = [];
  for (let key = 0; key < 100; key++) {
    const before = performance.now();
    input.setRangeText(('order ' + key * 5).slice(0, 6 + (key % 4)), 0, input.value.length);
    input.dispatchEvent(new Event('input', { bubbles: true }));
    document.body.offsetHeight;
    times.push(performance.now() - before);
  }
  return [times.sort((a, b) => a - b), document.querySelector('.list footer').textContent];
})()`);
console.log(
  `500 Exchanges: a key takes ${keys[0][50].toFixed(1)} ms, and at most ${keys[0][99].toFixed(1)} ms. Last: ${keys[1]}.`,
);
await listing.close();
await browser.close();

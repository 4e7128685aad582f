// Prints how a trace grows, how fast a long one opens and scrubs, and how fast a long list is searched.
// Build first, then: npx tsx bench/inspector.ts
import { loadavg } from 'node:os';
import { createAgent, defineTool } from '../src/index.ts';
import { fakeApi } from '../src/testing/index.ts';
import { launchBrowser } from '../test/support/browser.ts';
import { readTrace, startInspector } from '../visualize/index.ts';

async function traceFile(calls: number): Promise<string> {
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
  const pageCpu = async (): Promise<number> => {
    const { metrics } = await devtools.send('Performance.getMetrics');
    return 1000 * Number(metrics.find(({ name }) => name === 'ThreadTime')?.value);
  };
  const before = await pageCpu();
  const start = performance.now();
  const { url, close } = await startInspector({ trace: readTrace(text) });
  await page.goto(url);
  await page.waitForFunction(() => document.querySelector('.is-active[data-state="exchange.answered"]'));
  const shown = performance.now();
  const opened = await pageCpu();
  // Each frame jumps to a far step.
  const frameMs = await page.evaluate<number>(`(async () => {
    const slider = document.querySelector('[type=range]');
    const times = [];
    for (let jump = 1; jump <= 100; jump++) {
      const before = performance.now();
      slider.valueAsNumber = (jump * 7919) % slider.max;
      slider.dispatchEvent(new Event('input', { bubbles: true }));
      await new Promise(requestAnimationFrame);
      times.push(performance.now() - before);
    }
    return times.sort((a, b) => a - b)[50];
  })()`);
  const ms = (value: number): string => `${Math.round(value)} ms`;
  console.log(
    `opens in ${ms(shown - start)}, median frame ${ms(frameMs)}, load ${loadavg()[0]}.`,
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
const [median, slowest, footer] = await page.evaluate<[number, number, string]>(`(() => {
  const input = document.querySelector('[type=search]');
  const times = [];
  for (let key = 0; key < 100; key++) {
    const before = performance.now();
    input.setRangeText(('order ' + key * 5).slice(0, 6 + (key % 4)), 0, input.value.length);
    input.dispatchEvent(new Event('input', { bubbles: true }));
    document.body.offsetHeight;
    times.push(performance.now() - before);
  }
  times.sort((a, b) => a - b);
  return [times[50], times[99], document.querySelector('.list footer').textContent];
})()`);
console.log(
  `500 Exchanges: a key takes ${median.toFixed(1)} ms, and at most ${slowest.toFixed(1)} ms. Last: ${footer}.`,
);
await listing.close();
await browser.close();

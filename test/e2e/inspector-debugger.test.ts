import { defineTool, memoryStore, toolResult } from 'turnchart';
import { gate } from 'turnchart/testing';
import { readTrace, traceOf } from 'turnchart/visualize';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { next, resultsIn, scripted, spyTool } from '../support/agent.ts';
import { inspecting, longScript } from '../visualize/inspecting.ts';
import { button, eventually, listed, lit, live, open, panel, row, textIn } from '../visualize/page.ts';
import { returns } from '../visualize/returns.ts';

const LAPTOP = { width: 1280, height: 720 };

const search = (page, query) => page.getByRole('searchbox').fill(query);
const titles = (page) => eventually(() => listed(page).locator('.open > .clip:not(.about)').allTextContents());
const count = (page) => eventually(() => page.locator('.list footer span').textContent());
const drawn = (page, id) => page.locator(`[data-state="exchange.running.${id}"]`);

/** The size on the screen of the smallest text in the chart. */
const smallestText = (page) =>
  page.locator('.sheet').evaluate((sheet) => {
    const sizes = [...sheet.querySelectorAll('tspan, .taken-label')].map((each) => getComputedStyle(each).fontSize);
    return Math.min(...sizes.map(Number.parseFloat)) * new DOMMatrix(getComputedStyle(sheet).transform).a;
  });

test('the list renders only the rows in view, and finds an Exchange by its prompt, id, time or status', async () => {
  const { url, inspect } = await inspecting();
  const { agent } = scripted(({ history }) => (history[0].content === 'Pay Ada' ? [{ tool: 'pay' }] : 'Done.'), {
    inspect,
    tools: [spyTool('pay', { needsApproval: true })],
  });
  await next(agent.start('Pay Ada'), 'approval_request');
  for (let index = 1; index < 500; index++) await agent.run(`Order ${index}.`, { exchangeId: `job-${index}-x` });
  const page = await open(url, LAPTOP);
  await count(page).toBe('500 Exchanges');
  await page.getByText('1 more waiting').waitFor();
  expect(await listed(page).count()).toBeLessThan(20);
  for (const [query, title] of [
    ['ORDER 317.', 'Order 317.'],
    ['job-42-x', 'Order 42.'],
    ['waiting', 'Pay Ada'],
  ]) {
    await search(page, query);
    await titles(page).toEqual([title]);
  }
  await search(page, `ada ${/\d\d:\d\d:\d\d/.exec(await listed(page).textContent())}`);
  await listed(page).click();
  await button(page, 'Approve').waitFor();
  await search(page, 'end_turn');
  await count(page).toBe('499 of 500');
});

test('the list browses a store, and follows a conversation that runs elsewhere without writing to it', async () => {
  const store = memoryStore();
  const pause = gate();
  const tools = [spyTool('read', { run: () => pause.pass() }), spyTool('pay', { needsApproval: true })];
  const { agent } = scripted(['One.', 'Two.', [{ tool: 'pay' }], [{ tool: 'read' }], 'Read it.'], { store, tools });
  await agent.run('First', { conversationId: 'a' });
  await agent.run('Second', { conversationId: 'a' });
  await agent.run('Pay', { conversationId: 'b' });
  await store.append('broken', 0, [{ v: 2, type: 'nonsense', status: 'idle' }]);
  const { load, poll, list } = store;
  const page = await open((await inspecting({ store: { load, poll, list }, conversationId: 'b' })).url);
  await lit(page).toBe('exchange.suspended');
  await listed(page)
    .filter({ hasText: /Pay.*suspended/ })
    .waitFor();
  await listed(page)
    .filter({ hasText: /broken.*damaged/ })
    .waitFor();
  await button(page, /^First end/).click();
  await textIn(page, 'Transcript').toBe('TranscriptFirstOne.');

  agent.start('Elsewhere', { conversationId: 'c' });
  await button(page, /^Elsewhere/).click();
  await textIn(page, 'Transcript').toMatch(/read running$/);
  expect(await button(page, 'Abort').count()).toBe(0);
  pause.open();
  await lit(page).toBe('exchange.answered');
  await textIn(page, 'Transcript').toContain('Read it.');
  await store.delete('b');
  await count(page).toBe('4 Exchanges');
});

test('on a laptop the active state opens, the others fold, no text is under 11 px, and following keeps the zoom', async () => {
  const { url, inspect } = await inspecting();
  const page = await open(url, LAPTOP);
  const [streaming, running] = [gate(), gate()];
  const tools = [spyTool('read', { run: () => running.pass() })];
  scripted([[{ text: ['Wait', streaming] }, { tool: 'read' }], 'Done.'], { inspect, tools }).agent.start('Go');
  await lit(page).toBe('exchange.running.assistantTurn.calling');
  expect(await drawn(page, 'toolTurn.executing').count()).toBe(0);
  expect(await smallestText(page)).toBeGreaterThanOrEqual(11);
  await button(page, 'Zoom in').click();
  const zoomed = await smallestText(page);
  streaming.open();
  await lit(page).toBe('exchange.running.toolTurn.executing');
  expect(await drawn(page, 'assistantTurn.calling').count()).toBe(0);
  expect(await smallestText(page)).toBe(zoomed);
  const [state, view] = await Promise.all(
    [drawn(page, 'toolTurn.executing'), page.locator('.viewport')].map((each) => each.boundingBox()),
  );
  expect([
    state.x > view.x,
    state.x + state.width < view.x + view.width,
    state.y > view.y,
    state.y < view.y + view.height,
  ]).not.toContain(false);
  await button(page, 'Fit the chart').click();
  await drawn(page, 'assistantTurn').click();
  await drawn(page, 'assistantTurn.calling').waitFor();
  await button(page, /^read/).first().click();
  await lit(page).toBe('toolExecution.running');
  await button(page, 'Show every state and guard').click();
  await page.locator('.row').first().waitFor();
  expect(await smallestText(page)).toBeGreaterThanOrEqual(11);
  running.open();
});

test('a cache miss shows the first thing that changed in the request, and a hit shows nothing', async () => {
  const { page, inspect } = await live();
  const rules = 'Be careful. '.repeat(2000);
  const { agent } = scripted(
    [[{ tool: 'read' }], 'One.', 'Two.'],
    { inspect, tools: [spyTool('read')] },
    { countTokens: true },
  );
  const { messages } = await agent.with({ system: `${rules}Today is Monday.` }).run('First');
  await textIn(page, 'Transcript').toContain('One.');
  await row(page, /claude/)
    .last()
    .click();
  await textIn(page, 'Details').toMatch(/Cache[1-9]\d+ read/);
  expect(await panel(page, 'Why').count()).toBe(0);
  await agent.with({ system: `${rules}Today is Tuesday.` }).run('Second', { messages });
  await button(page, /^Second/).click();
  await textIn(page, 'Transcript').toContain('Two.');
  await row(page, /claude/).click();
  await textIn(page, 'Why').toMatch(/The cache missed.*system\[0\]\.text/);
  expect(await page.locator('mark').allTextContents()).toEqual(['Monday', 'Tuesday']);
});

test('a refusal is shown with what the API said of it', async () => {
  const { page, inspect } = await live();
  await scripted([{ content: [], stop: 'refusal', stopDetails: { type: 'refusal', explanation: 'Not that' } }], {
    inspect,
  }).agent.run('Hi');
  await textIn(page, 'Why').toMatch(/The model refused.*Not that.*isRefused/);
});

test('two Exchanges are compared from the first place where they differ', async () => {
  const { page, inspect } = await live();
  for (const stock of ['4 left', 'none left'])
    await scripted(longScript(1), { inspect, tools: [spyTool('read', { run: () => `Hats: ${stock}` })] }).agent.run(
      'Go',
    );
  await count(page).toBe('2 Exchanges');
  await listed(page).first().click();
  await button(page, 'Compare with the one in view').click();
  await textIn(page, 'First difference').toBe(
    'First differenceread succeededHats: none leftread succeededHats: 4 left',
  );
  expect(await page.locator('mark').allTextContents()).toEqual(['none', '4']);
  expect(await page.getByRole('dialog').textContent()).not.toContain('Reading file 0.');
  await button(page, 'Show what they share').click();
  expect(await page.getByRole('dialog').textContent()).toContain('Reading file 0.');
});

test("the workflow's chart moves live with its offer, and a refused call names the state that refused it", async () => {
  const { page, inspect, trace } = await live();
  const pause = gate();
  const choose = (sku) => [{ tool: 'choose', input: { sku } }];
  const script = [
    [{ tool: 'refund' }],
    [{ tool: 'identify' }],
    choose('tv'),
    choose('hat'),
    [{ text: ['Sure?', pause] }],
  ];
  const store = memoryStore();
  const exchange = scripted(script, { inspect, store, ...returns() }).agent.start('Return it', { conversationId: 'c' });
  const offered = () => eventually(() => panel(page, 'On offer').locator('.good').allTextContents());
  await lit(page).toBe('returns.confirming');
  await offered().toEqual([]);
  await exchange.sendEvent({ type: 'confirmed' });
  await lit(page).toBe('returns.ready');
  await offered().toEqual(['refund']);
  expect(await page.getByRole('note').textContent()).toMatch(/confirming → ready on confirmed/);
  pause.open();
  await exchange.result;

  await button(page, /^choose tv/).click();
  await textIn(page, 'Why').toMatch(/^Refused in the state choosing.*No guard held.*isReturnable/);
  await button(page, /^refund/).click();
  await textIn(page, 'Why').toMatch(/^Refused in the state anonymous/);
  await button(page, 'Go to end').click();
  await lit(page).toBe('returns.anonymous');
  await offered().toEqual(['identify']);
  await textIn(page, 'On offer').toContain('Find the customer first.');

  expect(readTrace(JSON.stringify(trace())).charts.map(({ id }) => id)).toContain('returns');
  const stored = await open((await inspecting({ trace: await traceOf(store, 'c') })).url);
  await lit(stored).toBe('exchange.answered');
  await button(stored, /^refund/).click();
  await textIn(stored, 'Why').toMatch(/^Refused in the state anonymous/);
});

test("a model call shows its brief, and a tool its data, beside the server's tools and citations", async () => {
  const { page, inspect } = await live();
  const plot = spyTool('plot', { run: () => toolResult({ content: 'Shown.', data: { points: 7 } }) });
  const tools = [plot, spyTool('erase'), { type: 'web_search_20250305', name: 'web_search' }];
  const found = { url: 'https://hats.invalid/', title: 'Hats' };
  const citation = { type: 'web_search_result_location', ...found, cited_text: 'Hats sell', encrypted_index: 'x' };
  const script = [
    [
      { serverTool: 'web_search', input: { query: 'hats' }, result: [found] },
      { text: 'They sell.', citations: [citation] },
      { tool: 'plot' },
      { tool: 'erase' },
    ],
    'Done.',
  ];
  const hooks = { beforeLlmCall: () => ({ tools: ['plot', 'web_search'], guidance: 'Plan first.' }) };
  await scripted(script, { inspect, tools, hooks }).agent.run('Plot hats');
  await textIn(page, 'Transcript').toMatch(
    /web_search hats.*They sell.Hats, https:\/\/hats.invalid\/: “Hats sell”.*Done/,
  );
  await row(page, /claude/)
    .first()
    .click();
  await textIn(page, 'Brief').toContain('Plan first.');
  expect(await panel(page, 'Brief').locator('s').allTextContents()).toEqual(['erase']);
  await row(page, /^web_search/).click();
  await textIn(page, 'Result').toContain('hats.invalid');
  await row(page, /^plot/).click();
  await textIn(page, 'Data for the host').toContain('points 7');
  await row(page, /^erase/).click();
  await textIn(page, 'Why').toContain('Withheld by beforeLlmCall');
});

test('a call that waits for its result is marked, and takes one from the page once it is valid', async () => {
  const { page, inspect } = await live();
  const ask = defineTool({
    name: 'ask',
    description: 'Asks',
    input: z.looseObject({}),
    output: z.object({ size: z.int() }),
  });
  const say = defineTool({ name: 'say', description: 'Asks', input: z.looseObject({}), output: z.string() });
  const script = [[{ tool: 'ask' }], [{ tool: 'say' }], 'Thanks.'];
  const exchange = scripted(script, { inspect, tools: [ask, say] }).agent.start('Go');
  await lit(page).toBe('exchange.running.toolTurn.awaitingResult');
  expect(await page.locator('[data-waits]').textContent()).toContain('awaiting result');
  await page.getByRole('textbox').fill('large');
  await button(page, 'Send').click();
  await page.getByRole('alert').waitFor();
  await page.getByRole('textbox').fill('{ "size": 58 }');
  await button(page, 'Send').click();
  await page.getByText('say needs a result').waitFor();
  await page.getByRole('textbox').fill('4.50');
  await button(page, 'Send').click();
  expect(resultsIn((await exchange.result).messages).map(({ content }) => content)).toEqual(['{"size":58}', '4.50']);
});

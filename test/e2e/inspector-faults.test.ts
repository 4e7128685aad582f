import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { memoryStore } from 'turnchart';
import { checkAgent, gate } from 'turnchart/testing';
import { traceOf } from 'turnchart/visualize';
import { expect, test } from 'vitest';
import { createActor, createMachine } from 'xstate';
import { never, scripted, settled, spyTool } from '../support/agent.ts';
import { inspecting, longScript } from '../visualize/inspecting.ts';
import {
  breakBefore,
  button,
  download,
  eventually,
  listed,
  lit,
  live,
  open,
  panel,
  row,
  rows,
  scratch,
  textIn,
} from '../visualize/page.ts';

const failing = () => spyTool('fetch', { run: () => Promise.reject(new Error('The host is down')) });
const stubborn = () => [{ tool: 'fetch' }];
const approval = (page) => page.getByRole('group', { name: 'Approval' });
const actors = (page) => eventually(() => page.getByRole('navigation', { name: 'Actors' }).textContent());
const litColour = (page) =>
  page
    .locator('.state.is-active > .box')
    .last()
    .evaluate((box) => getComputedStyle(box).stroke);
const [RED, GREY] = ['rgb(207, 46, 61)', 'rgb(100, 109, 128)'];

test('Approve runs the call that was read, though another Exchange has asked since', async () => {
  const { page, inspect } = await live();
  const pay = spyTool('pay', { needsApproval: true });
  const ask = (to) => scripted([[{ tool: 'pay', input: { to } }], 'Paid.'], { inspect, tools: [pay] }).agent.start(to);
  const first = ask('Ada');
  await approval(page).getByText('Ada').waitFor();
  ask('Bob');
  await listed(page)
    .filter({ hasText: /Bob.*awaiting approval/ })
    .waitFor();
  await button(page, 'Approve').click();
  await first.result;
  expect(pay.runs.map(({ input }) => input.to)).toEqual(['Ada']);
});

test.each(['Deny', 'Approve'])('a double click on %s decides one call, however slow it is', async (choice) => {
  const { page, inspect } = await live();
  const calls = ['Ada', 'Bob'].map((to) => ({ tool: 'pay', id: to, input: { to } }));
  const tools = [spyTool('pay', { needsApproval: true })];
  const exchange = scripted([calls, 'Done.'], { inspect, tools }).agent.start('Pay');
  const decided = [];
  exchange.on('approval_resolved', ({ toolCallId, reason }) => decided.push(reason ?? toolCallId));
  await button(page, choice).click();
  await approval(page).getByText('Bob').waitFor();
  await button(page, choice).click({ trial: true });
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await page.getByRole('textbox').fill('Read first');
  await button(page, 'Deny').click();
  await exchange.result;
  expect(decided).toEqual(['Ada', 'Read first']);
});

test('an approval spells out characters that hide or reorder text, and says when its input runs out of sight', async () => {
  const { page, inspect } = await live();
  const input = { to: 'b\u202ec', 'fi\u200ble': ['a\u202etxt.exe'], command: `ls${'\n'.repeat(12)}rm b` };
  const tools = [spyTool('run', { needsApproval: true })];
  scripted([[{ tool: 'run', input }]], { inspect, tools }).agent.start('Go');
  await eventually(() => approval(page).textContent()).toMatch(/fi\\u\{200b\}le.*a\\u\{202e\}txt\.exe/);
  expect(await row(page, /^run/).textContent()).toContain('b\\u{202e}c');
  await button(page, /more input below/).waitFor();
  await page.locator('.request-input').evaluate((box) => box.scrollTo(0, box.scrollHeight));
  await button(page, /more input below/).waitFor({ state: 'detached' });
});

test("the secret fields of a tool's result are in no export, and not on the page", async () => {
  const { page, inspect } = await live();
  const tools = [spyTool('login', { run: () => ({ user: 'ada', password: 'hunter2', access_token: 'hunter3' }) })];
  await scripted([[{ tool: 'login' }], 'In.'], { inspect, tools }).agent.run('Log in');
  await lit(page).toBe('exchange.answered');
  await row(page, /login/).click();
  await textIn(page, 'Result').toContain('{"user":"ada","password":"[redacted]","access_token":"[redacted]"}');
  const path = join(await scratch(), 'export');
  for (const choice of [/^Save trace/, /^Export as HTML/, /^Export as test/])
    expect(await download(page, choice, path)).not.toMatch(/hunter\d/);
});

test.each([
  ['without a store', undefined],
  ['with a store', memoryStore()],
])('the chart, the waterfall and the transcript agree at every step, %s', async (_, store) => {
  const { page, inspect } = await live();
  await scripted(stubborn, { inspect, store, tools: [failing()] }).agent.run('Fetch it');
  await lit(page).toBe('exchange.stopped');
  await button(page, 'Show every state and guard').click();
  await page.locator('.row.is-taken').waitFor();
  const views = await page.evaluate(async () => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const seen = [];
    for (let left = Number(document.querySelector('[type=range]').max); left > 0; left--) {
      seen.push({
        state: all('.state.is-active')
          .at(-1)
          .dataset.state.replace(/^exchange\.(running\.)?/, ''),
        running: all('.span[data-status=running]').map(({ className }) => /of-(\w+)/.exec(className)[1]),
        openCalls: all('.call .badge').filter(({ textContent }) => textContent !== 'failed').length,
      });
      document.body.dispatchEvent(new KeyboardEvent('keydown', { key: 'ArrowLeft', bubbles: true }));
      await new Promise(requestAnimationFrame);
    }
    return seen;
  });
  const disagrees = ({ state, running, openCalls }) =>
    running.includes('llmCall') !== (state === 'assistantTurn.calling') ||
    (running.includes('turn') && !/^(assistant|tool)Turn/.test(state)) ||
    ((running.includes('tool') || openCalls > 0) && state !== 'toolTurn.executing');
  expect(views.filter(disagrees)).toEqual([]);
  expect(views.map(({ state }) => state)).toEqual(expect.arrayContaining(['atLimit', 'toolTurn.executing', 'opening']));
});

test('an Exchange that was suspended, decided and resumed is one, live and from its store', async () => {
  const { page, inspect } = await live();
  const store = memoryStore();
  const usage = { input_tokens: 100, output_tokens: 10 };
  const script = [
    { content: [{ tool: 'pay', id: 'a', input: { to: 'Ada' } }], usage },
    { content: 'Paid.', usage },
  ];
  const { agent } = scripted(script, { inspect, store, model: 'm', tools: [spyTool('pay', { needsApproval: true })] });
  await agent.run('Pay', { conversationId: 'c' });
  await textIn(page, 'Why').toContain('with an answer for pay');
  await agent.resume('c', { decisions: [{ toolCallId: 'a', approved: true, by: 'Grace' }] }).result;
  for (const each of [page, await open((await inspecting({ trace: await traceOf(store, 'c') })).url)]) {
    await lit(each).toBe('exchange.answered');
    await rows(each).toEqual([
      '1 Exchange',
      '2 user turn',
      '2 assistant turn',
      '3 m',
      '2 tool turn',
      '3 pay',
      '2 assistant turn',
      '3 m',
    ]);
    expect(await row(each, /^Fold Exchange/).textContent()).toContain('200 → 20');
    await row(each, /pay Ada/).click();
    await textIn(each, 'Details').toMatch(/succeeded.*Approved by Grace.*to Ada/);
  }
  expect(await listed(page).count()).toBe(1);
});

test('a sub-agent that is held outlasts the timeoutMs of its call, which runs on afterwards', async () => {
  const { page, inspect } = await live();
  await breakBefore(page, 'Model call');
  const timeoutMs = 1000;
  const helper = scripted([[{ text: ['Looking', gate()] }]]).agent.asTool({
    name: 'ask',
    description: 'Asks',
    timeoutMs,
  });
  const script = [[{ tool: 'ask', input: { prompt: 'Look' } }], 'Done.'];
  const exchange = scripted(script, { inspect, tools: [helper] }).agent.start('Go');
  const ends = [];
  exchange.on('tool_end', ({ content }) => ends.push(content));
  await button(page, 'Continue').click();
  await row(page, /Sub-agent ask #1/).waitFor();
  await sleep(timeoutMs + 100);
  expect(ends).toEqual([]);
  await button(page, 'Continue').click();
  await eventually(() => ends).toEqual([expect.stringContaining('timed out')]);
  exchange.abort();
});

test('with a thread, Sent is the request that went out', async () => {
  const { page, inspect } = await live();
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  const { agent, api } = scripted(longScript(2), {
    inspect,
    thread: true,
    system: 'Be brief.',
    tools: [spyTool('read')],
  });
  await agent.run('Read them');
  await lit(page).toBe('exchange.answered');
  expect(api.requests.map(({ thread }) => thread.type)).toEqual(['create', 'continue', 'continue']);
  for (const [index, request] of api.requests.entries()) {
    await row(page, /claude/)
      .nth(index)
      .click();
    await button(panel(page, 'Sent'), 'Copy').click();
    await button(page, 'Copied').waitFor();
    const { betas: _, ...body } = JSON.parse(await page.evaluate(() => navigator.clipboard.readText()));
    expect(body).toEqual(request);
  }
  await textIn(page, 'With what the thread holds').toContain('[5 items]');
});

test.each([
  ['throws in an action', { on: { poke: { actions: () => JSON.parse('{') } } }, /^host threw in working/, RED],
  [
    'throws in a guard',
    { on: { poke: { guard: () => JSON.parse('{'), target: 'over' } } },
    /^host threw in working/,
    RED,
  ],
  ['finishes', { on: { poke: 'over' } }, /^host over.*exchange stopped in calling/],
  ['leaves by after', { after: { 1000: 'late' } }, /^host late.*exchange stopped in calling/],
])("a host's machine that %s is shown as it is", async (_, ways, shown, colour) => {
  const { page, inspect } = await live();
  const { agent } = scripted([[{ text: ['Wait', gate()] }]]);
  const working = { invoke: { src: agent.machine, input: { prompt: 'Go' } }, ...ways };
  const machine = createMachine({
    id: 'host',
    initial: 'working',
    states: { working, late: {}, over: { type: 'final' } },
  });
  const timers = [];
  const actor = createActor(machine, {
    inspect,
    clock: { setTimeout: (fire) => timers.push(fire), clearTimeout() {} },
  });
  actor.subscribe({ error() {} });
  actor.start();
  await textIn(page, 'Transcript').toContain('Wait');
  actor.send({ type: 'poke' });
  for (const fire of timers) fire();
  await actors(page).toMatch(shown);
  await textIn(page, 'Why').toMatch(colour ? /host threw on poke.*JSON/s : /Its actor was stopped/);
  if (colour) await button(page, /^host/).click();
  await lit(page).toBe(colour ? 'host.working' : 'exchange.running.assistantTurn.calling');
  expect(await litColour(page)).toBe(colour ?? GREY);
});

test('an inspector that begins paused shows the run from its start to a page that comes late', async () => {
  const { url, inspect } = await inspecting({ paused: true });
  const read = spyTool('read');
  const { agent, api } = scripted(longScript(1), { inspect, tools: [read] });
  const { result } = agent.start('Read');
  const page = await open(url);
  await page.getByText('Paused before a call to').waitFor();
  await button(page, 'Tool').click();
  await page.getByRole('button', { name: 'Tool', pressed: true }).waitFor();
  expect(api.requests).toEqual([]);
  await button(page, 'Continue').click();
  await page.getByText('Paused before tool read').waitFor();
  await button(page, 'Continue').click();
  expect((await result).text).toBe('All read.');
});

test('two sub-agents that run at once each have a name, and their own lines', async () => {
  const { page, inspect } = await live();
  const script = ({ history }) =>
    history.length > 1
      ? [{ text: [`${history[0].content} again`, gate()] }]
      : [`${history[0].content} first`, { tool: 'read' }];
  const helper = scripted(script, { tools: [spyTool('read')] }).agent.asTool({ name: 'ask', description: 'Asks' });
  const calls = ['Oslo', 'Lima'].map((prompt) => ({ tool: 'ask', input: { prompt } }));
  const exchange = scripted([calls], { inspect, tools: [helper] }).agent.start('Go');
  await textIn(page, 'ask #1').toBe('ask #1OsloOslo firstread succeededOslo again');
  await textIn(page, 'ask #2').toBe('ask #2LimaLima firstread succeededLima again');
  await actors(page).toMatch(/ask #1 calling.*ask #2 calling/);
  exchange.abort();
});

test('one click shows a request whole, and one copies it', async () => {
  const { page, inspect } = await live();
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  const { agent, api } = scripted(longScript(2), { inspect, tools: [spyTool('read')] });
  await agent.run('Read them');
  await lit(page).toBe('exchange.answered');
  await row(page, /claude/)
    .last()
    .click();
  await button(panel(page, 'Sent'), 'Expand all').click();
  const dialog = page.getByRole('dialog');
  expect(await dialog.textContent()).toMatch(/The read tool.*Read them.*0\.ts.*read done.*1\.ts.*read done/);
  expect(await dialog.locator('details:not([open])').count()).toBe(0);
  await button(dialog, 'Copy').click();
  await button(dialog, 'Copied').waitFor();
  expect(JSON.parse(await page.evaluate(() => navigator.clipboard.readText()))).toEqual(api.requests[2]);
});

test('the waterfall follows new rows, unless the reader has scrolled up', async () => {
  const { page, inspect } = await live();
  const pause = gate();
  const run = ({ path }) => (path === '8.ts' ? pause.pass() : path === '12.ts' ? never() : 'Read.');
  const exchange = scripted(longScript(13), { inspect, tools: [spyTool('read', { run })] }).agent.start('Read');
  await row(page, /read 8\.ts/).waitFor();
  await page.getByRole('tree').evaluate((tree) => tree.scrollTo(0, 48));
  await row(page, /read 0\.ts/).waitFor();
  pause.open();
  await textIn(page, 'Transcript').toContain('12.ts');
  expect(await page.getByRole('tree').evaluate((tree) => tree.scrollTop)).toBe(48);
  await page.getByRole('tree').evaluate((tree) => tree.scrollTo(0, tree.scrollHeight));
  await row(page, /read 12\.ts/).waitFor();
  exchange.abort();
});

test('the guard that ended an Exchange stands out alone, with the reason in words, and a failure is red', async () => {
  const { page, inspect } = await live();
  await scripted(stubborn, { inspect, tools: [failing()] }).agent.run('Fetch it');
  await lit(page).toBe('exchange.stopped');
  expect(await page.locator('.taken-label').textContent()).toBe('[isStuck]');
  await textIn(page, 'Why').toMatch(/no_progress.*kept failing.*fetch: The host is down.*isStuck/);
  await settled(scripted([{ status: 401, message: 'Bad key' }], { inspect, retry: { attempts: 1 } }).agent.run('Hi'));
  await lit(page).toBe('exchange.failed');
  await textIn(page, 'Why').toMatch(/401.*Bad key.*hasFailed/);
  expect(await litColour(page)).toBe(RED);
  await button(page, 'Show every state and guard').click();
  const bold = () =>
    page
      .locator('.guard')
      .evaluateAll((all) => all.flatMap((each) => (getComputedStyle(each).fontWeight > 400 ? each.textContent : [])));
  await eventually(bold).toEqual(['[hasFailed]']);
});

test("a check's recording says which invariant broke, though its Exchange ended well", async () => {
  const { recording } = await checkAgent({
    agent: scripted([]).agent,
    prompt: 'Go',
    script: ['Done.'],
    invariants: { 'everybody has a seat': () => Promise.reject(new Error('Nine people have four seats')) },
  }).catch((error) => error);
  const page = await open((await inspecting({ trace: recording })).url);
  await textIn(page, 'Details').toMatch(/Broken: everybody has a seatNine people have four seats.*Ended with end_turn/);
});

test("a check's recording is one Exchange through a crash, which has a row and takes its reply's calls with it", async () => {
  const { recording, message } = await checkAgent({
    agent: scripted([], { model: 'm', tools: [spyTool('look', { readOnly: true })] }).agent,
    prompt: 'Go',
    script: [[{ tool: 'look' }, 'Looking.'], 'Done.'],
    only: '2.crash',
    invariants: { never: () => false },
  }).catch((error) => error);
  expect(message).toContain('crashes while the model replies');
  const page = await open((await inspecting({ trace: recording })).url);
  await rows(page).toEqual([
    ...['1 Exchange', '2 user turn', '2 assistant turn', '3 m', '3 look', '3 process crashed'],
    ...['2 assistant turn', '3 m', '2 tool turn', '3 look', '2 assistant turn', '3 m'],
  ]);
  expect((await panel(page, 'Transcript').textContent()).match(/running|succeeded/g)).toEqual(['succeeded']);
  await actors(page).toBe('exchange answered');
});

import { execFile } from 'node:child_process';
import { mkdir, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { memoryStore } from 'turnchart';
import { gate } from 'turnchart/testing';
import { readTrace, traceOf } from 'turnchart/visualize';
import { expect, test } from 'vitest';
import { createActor } from 'xstate';
import { createDemo, scenarios } from '../../src/cli/demo/index.ts';
import { never, next, scripted, settled, spyTool } from '../support/agent.ts';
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
  row,
  rows,
  sample,
  scratch,
  textIn,
} from '../visualize/page.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
const WITH_IMAGE = [
  {
    role: 'user',
    content: [
      { type: 'text', text: 'Look' },
      { type: 'image', source: { type: 'base64', media_type: 'image/png', data: PIXEL } },
    ],
  },
  { role: 'assistant', content: 'A dot.' },
];
const MENDABLE = { status: 400, message: 'Could not process image' };

test('the chart and the transcript follow a stream, and name the guard of the last transition', async () => {
  const { page, inspect } = await live();
  await page.getByText('Waiting for an Exchange').waitFor();
  const pause = gate();
  const { result } = scripted([[{ text: ['One, ', pause, 'two.'] }]], { inspect }).agent.start('Count');
  await textIn(page, 'Transcript').toMatch(/CountOne, $/);
  await lit(page).toBe('exchange.running.assistantTurn.calling');
  expect(await page.getByRole('note').textContent()).toMatch(/preparing → calling\s*else/);
  expect(await page.locator('.taken-label').textContent()).toBe('else');

  await button(page, /^llmCall/).click();
  await lit(page).toBe('llmCall.streaming');
  pause.open();
  await result;
  await lit(page).toBe('llmCall.completed');
  await textIn(page, 'Transcript').toContain('One, two.');
  await button(page, /^exchange/).click();
  await lit(page).toBe('exchange.answered');
  expect(await page.getByRole('note').textContent()).toMatch(/replied → closing.*isFinalText/);
  await button(page, 'Show every state and guard').click();
  expect(await page.locator('.row.is-taken').textContent()).toContain('isFinalText');
});

test('the chart pans and zooms by pointer and by key', async () => {
  const page = await sample();
  const place = () => page.locator('.sheet').boundingBox();
  await button(page, 'Fit the chart').click();
  const fitted = await place();
  await page.mouse.move(100, 120);
  await page.mouse.down();
  await page.mouse.move(140, 180, { steps: 2 });
  await page.mouse.up();
  await eventually(async () => Math.round((await place()).y - fitted.y)).toBe(60);
  await page.keyboard.press('+');
  await eventually(async () => (await place()).width / fitted.width).toBeCloseTo(1.25);
  await page.keyboard.press('0');
  await eventually(place).toEqual(fitted);
  await page.keyboard.down('Control');
  await page.mouse.wheel(0, -100);
  await eventually(async () => (await place()).width).toBeGreaterThan(fitted.width);
});

test('the waterfall nests a sub-agent under its call, whose approval is given from the page', async () => {
  const { page, inspect } = await live();
  const edit = spyTool('edit', { needsApproval: true });
  const helper = scripted([[{ tool: 'edit' }], 'Edited.'], { model: 'small', tools: [edit] }).agent;
  const usage = { input_tokens: 100, cache_read_input_tokens: 300, output_tokens: 42 };
  const script = [{ content: [{ tool: 'helper', input: { prompt: 'Edit it' } }], usage }, 'Done.'];
  const tools = [helper.asTool({ name: 'helper', description: 'Helps' })];
  const { result } = scripted(script, { inspect, model: 'large', tools }).agent.start('Go');
  await button(page, 'Approve').waitFor();
  await rows(page).toEqual(
    ['1 Exchange', '2 user turn', '2 assistant turn', '3 large', '2 tool turn', '3 helper'].concat([
      '4 Sub-agent',
      '5 user turn',
      '5 assistant turn',
      '6 small',
      '5 tool turn',
      '6 edit',
    ]),
  );
  expect(await row(page, /large/).textContent()).toMatch(/\d ms.*\d ms400 → 4275%$/);
  await button(page, 'Approve').click();
  expect((await result).text).toBe('Done.');
  expect(edit.runs).toHaveLength(1);
});

test('the details show what was sent and received, an input and its result, and what a step changed', async () => {
  const page = await sample();
  await row(page, /scripted-model/)
    .last()
    .click();
  await textIn(page, 'Received').toContain('Fixed: total()');
  await textIn(page, 'Sent').toMatch(/scripted-model.*Edited src\/cart\.js/s);
  await row(page, /Grep/).click();
  await textIn(page, 'Input').toContain('pattern total(');
  await textIn(page, 'Result').toContain('src/cart.js:');
  await button(page, /^Step \d/).click();
  await page.getByRole('slider').fill('3');
  await textIn(page, 'Changed in context').toMatch(/ledger\.messages \+1 item.*ledger\.phase "opened" → input/s);
  await button(page, 'Show the whole context').click();
  await textIn(page, 'Context').toContain('settings');
});

test('a mended history and an input that the approver changed are shown', async () => {
  const { page, inspect } = await live();
  const script = [MENDABLE, [{ tool: 'edit', input: { path: 'wrong.ts' } }], 'Done.'];
  await scripted(script, { inspect, tools: [spyTool('edit', { needsApproval: true })] }).agent.run('Edit', {
    messages: WITH_IMAGE,
    onApproval: () => ({ approved: true, input: { path: 'right.ts' } }),
  });
  await row(page, /history mended/).click();
  await textIn(page, 'Details').toMatch(/Change.*image/);
  await row(page, /edit right\.ts/).click();
  await textIn(page, 'Input').toContain('right.ts');
  await textIn(page, 'Input before the approver changed it').toContain('wrong.ts');
});

test('the scrubber and the keys move every panel', async () => {
  const page = await sample();
  await lit(page).toBe('exchange.answered');
  await page.keyboard.press('ArrowLeft');
  await lit(page).toBe('exchange.closing');
  expect(await page.getByRole('note').textContent()).toContain('isFinalText');
  await page.keyboard.press('Home');
  await lit(page).toBe('exchange.opening');
  await textIn(page, 'Transcript').toBe('Transcript');
  await page.getByRole('slider').fill('3');
  await lit(page).toBe('exchange.running.userTurn');
  await page.keyboard.press('ArrowRight');
  await textIn(page, 'Details').toMatch(/^Step 4/);

  await page.getByRole('tree').focus();
  for (let presses = 0; presses < 6; presses++) await page.keyboard.press('ArrowDown');
  await textIn(page, 'Details').toMatch(/Readnot yet/);
  await button(page, 'Go to end').press('Enter');
  await textIn(page, 'Details').toMatch(/Readsucceeded/);
  expect(await row(page, /Edit/).getAttribute('data-status')).toBe('not_yet');
  await textIn(page, 'Transcript').not.toContain('Fixed');
  await page.keyboard.press('End');
  await textIn(page, 'Transcript').toContain('Fixed');
});

test('a breakpoint holds through a reload, Step stops at the next effect, and Continue runs on', async () => {
  const { page, inspect } = await live();
  await breakBefore(page, 'Tool');
  const read = spyTool('read');
  const { agent, api } = scripted(longScript(1), { inspect, tools: [read] });
  const { result } = agent.start('Read');
  await page.getByText('Paused before tool read').waitFor();
  await page.reload();
  await page.getByText('Paused before tool read').waitFor();
  expect(read.runs).toEqual([]);
  await button(page, 'Step').click();
  await page.getByText('Paused before a call to').waitFor();
  expect([read.runs.length, api.requests.length]).toEqual([1, 1]);
  await page.keyboard.press('c');
  expect((await result).text).toBe('All read.');
});

test('Abort at a breakpoint ends the Exchange, and sends nothing', async () => {
  const { page, inspect } = await live();
  await breakBefore(page, 'Model call');
  const { agent, api } = scripted(['Never.'], { inspect });
  const { result } = agent.start('Hi');
  await page.getByText('Paused before').waitFor();
  await button(page, 'Abort').click();
  expect([(await result).stopReason, api.requests]).toEqual(['aborted', []]);
  await page.getByText('Paused before').waitFor({ state: 'detached' });
});

test('a page opened late shows every Exchange, and Deny and Abort reach only the one in view', async () => {
  const { url, inspect } = await inspecting();
  const tools = [spyTool('edit', { needsApproval: true }), spyTool('slow', { run: never })];
  const asking = scripted([[{ tool: 'edit' }], 'Left alone.'], { inspect, tools }).agent.start('First task');
  const busy = scripted([[{ tool: 'slow' }]], { inspect, tools }).agent.start('Second task');
  await Promise.all([next(asking, 'approval_request'), next(busy, 'tool_start')]);
  const page = await open(url);
  await lit(page).toBe('exchange.running.toolTurn.executing');
  await button(page, 'Abort').click();
  expect((await busy.result).stopReason).toBe('aborted');
  await button(page, /^First task/).click();
  await page.getByRole('textbox').fill('Too risky');
  await button(page, 'Deny').click();
  expect(JSON.stringify((await asking.result).messages)).toContain('Reason: Too risky');
});

test("a host's root actor shows its own chart, and all of its Exchanges even after close()", async () => {
  const { page, inspect, close } = await live();
  const actor = createActor(scripted(['One.', 'Two.']).agent.conversationMachine, { inspect }).start();
  actor.send({ type: 'input', prompt: 'First' });
  await button(page, /^conversation/).click();
  await lit(page).toBe('conversation.idle');
  actor.send({ type: 'input', prompt: 'Second' });
  await eventually(() => actor.getSnapshot().context.result.text).toBe('Two.');
  await close();
  await page.getByText('Disconnected').waitFor();
  await textIn(page, 'Transcript').toContain('FirstOne.SecondTwo.');
});

test('it follows the system into the dark, and keeps a chosen theme through a reload', async () => {
  const page = await sample();
  const fill = () => eventually(() => page.locator('.is-root > .box').evaluate((box) => getComputedStyle(box).fill));
  await fill().toBe('rgb(255, 255, 255)');
  await page.emulateMedia({ colorScheme: 'dark' });
  await fill().toBe('rgb(16, 19, 25)');
  await button(page, 'Switch theme').click();
  await page.reload();
  await fill().toBe('rgb(255, 255, 255)');
});

test('markup from a model, a tool or a chart stays text, in a saved trace and in an exported page', async () => {
  const markup = '</script><!--<script><img src=x id=injected>';
  const { page, inspect } = await live();
  const tools = [spyTool('read', { run: () => markup })];
  await scripted([[markup, { tool: 'read', input: { markup } }], 'End.'], { inspect, tools }).agent.run(markup);
  await lit(page).toBe('exchange.answered');
  const folder = await scratch();
  const trace = readTrace(await download(page, /^Save trace/, join(folder, 'trace.json')));
  trace.charts[0].states[1].key = markup;
  const reopened = await open((await inspecting({ trace })).url);
  await lit(reopened).toBe('exchange.answered');
  await download(reopened, /^Export as HTML/, join(folder, 'trace.html'));
  const exported = await open(pathToFileURL(join(folder, 'trace.html')).href);
  await textIn(exported, 'Chart').toContain(markup);
  for (const each of [page, reopened, exported]) {
    await row(each, /read/).click();
    await textIn(each, 'Result').toContain(markup);
    await textIn(each, 'Transcript').toContain(`${markup}${markup}`);
    expect(await each.locator('#injected').count()).toBe(0);
  }
});

test('an exported test passes, and fails once the agent diverges', async () => {
  const { page, inspect, trace } = await live();
  const tools = [spyTool('read', { run: () => `A \`quoted\` \${text} \\ */` }), spyTool('slow', { run: never })];
  const play = (script, options, start) => scripted(script, { inspect, tools, ...options }).agent.start('Go', start);
  const exchanges = {
    async demo() {
      const { agent, prompt, folder } = await createDemo({ ...scenarios.paced, paceMs: 0 });
      await agent.with({ inspect }).run(prompt, { onApproval: () => ({ approved: false, reason: 'Not now' }) });
      await rm(folder, { recursive: true });
    },
    limit: () => play(longScript(5), { maxTurns: 2 }, { kind: 'event' }).result,
    fallback: () =>
      settled(play([{ status: 529 }, { status: 401 }], { fallbackModels: ['other'], retry: { attempts: 1 } }).result),
    mended: () => scripted([MENDABLE, 'I cannot see it.'], { inspect }).agent.run('Again', { messages: WITH_IMAGE }),
    feedback() {
      const beforeFinish = ({ text }) => (text === 'Draft.' ? { feedback: 'Finish it' } : undefined);
      const messages = [
        { role: 'user', content: 'Hi' },
        { role: 'assistant', content: 'Hello.' },
      ];
      return play(['Draft.', 'Final.'], { hooks: { beforeFinish } }, { messages }).result;
    },
    compacted() {
      const big = { content: [{ tool: 'read' }], usage: { input_tokens: 90_000 } };
      return play([big, 'A summary.', 'Done.'], { compaction: { atTokens: 60_000 }, maxToolResultChars: 10 }).result;
    },
    wrappedUp: () =>
      play([{ content: 'Cut', stop: 'max_tokens' }, [{ tool: 'nope' }], 'So far.'], { maxTurns: 1, wrapUp: true })
        .result,
    async steeredAndAborted() {
      const exchange = play([[{ tool: 'read' }], [{ tool: 'slow' }]]);
      await next(exchange, 'tool_start');
      exchange.steer('Hurry');
      await next(exchange, 'tool_start');
      exchange.abort();
      await exchange.result;
    },
  };
  const folder = await scratch();
  await mkdir(join(folder, 'node_modules'));
  await symlink(ROOT, join(folder, 'node_modules/turnchart'));
  await symlink(join(ROOT, 'node_modules/vitest'), join(folder, 'node_modules/vitest'));
  for (const [name, run] of Object.entries(exchanges)) {
    await run();
    await eventually(() => listed(page).count()).toBe(trace().tracks.length);
    await listed(page).first().click();
    await lit(page).toMatch(/^exchange\.(answered|stopped|failed|aborted)$/);
    const source = await download(page, /^Export as test/, join(folder, `${name}.test.ts`));
    if (name === 'demo')
      await writeFile(join(folder, 'diverged.test.ts'), source.replace('return content;', "return 'Something else';"));
  }
  const vitest = [
    join(ROOT, 'node_modules/vitest/vitest.mjs'),
    'run',
    '--reporter=json',
    '--no-isolate',
    '--maxWorkers=1',
  ];
  const report = await new Promise((resolve) =>
    execFile(process.execPath, vitest, { cwd: folder }, (_, out) => resolve(out)),
  );
  const failures = JSON.parse(report).testResults.map(({ name, message, assertionResults }) => [
    name.match(/(\w+)\.test\.ts$/)[1],
    assertionResults[0]?.failureMessages ?? message,
  ]);
  expect(Object.fromEntries(failures)).toEqual({
    ...Object.fromEntries(Object.keys(exchanges).map((name) => [name, []])),
    diverged: [expect.stringContaining('what request 3 told the model')],
  });
});

test('a stored conversation opens with its turns, its transcript and its last state', async () => {
  const store = memoryStore();
  await scripted(longScript(1), { store, model: 'm', tools: [spyTool('read')] }).agent.run('Go', {
    conversationId: 'c',
  });
  const page = await open((await inspecting({ trace: await traceOf(store, 'c') })).url);
  await lit(page).toBe('exchange.answered');
  await textIn(page, 'Transcript').toContain('All read.');
  await rows(page).toEqual(
    ['1 Exchange', '2 user turn', '2 assistant turn', '3 m'].concat([
      '2 tool turn',
      '3 read',
      '2 assistant turn',
      '3 m',
    ]),
  );
});

test('a long trace shows any step with a page no larger than a short one needs', async () => {
  const { inspect, trace } = await inspecting();
  await scripted(longScript(500), { inspect, tools: [spyTool('read')] }).agent.run('Read them');
  const page = await open((await inspecting({ trace: trace() })).url);
  await textIn(page, 'Transcript').toContain('All read.');
  const slider = page.getByRole('slider');
  await slider.fill(String(Math.round((await slider.getAttribute('max')) / 2)));
  await textIn(page, 'Transcript').toMatch(/^TranscriptShow earlier turns.*Reading file 248\./);
  await textIn(page, 'Waterfall').toMatch(/25[01]\.ts|249\.ts/);
  expect(await page.locator('main :not(svg *)').count()).toBeLessThan(600);
});

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createAgent, memoryStore } from 'turnchart';
import { fakeApi } from 'turnchart/testing';
import { afterAll, afterEach, expect, test, vi } from 'vitest';
import { MODEL, spyTool } from './support/agent.ts';

const page = readFileSync('docs/recipes.md', 'utf8');
const recipes = new Map(
  [...page.matchAll(/^## ([^\n]+)\n.*?^```ts\n(.*?)^```/gms)].map(([, title, code]) => [title, code]),
);
// Inside the package, so that a recipe finds its imports.
const scratch = mkdtempSync(resolve('dist-recipes-'));
const tested = [];

afterAll(() => rmSync(scratch, { recursive: true }));
afterEach(() => {
  vi.unstubAllGlobals();
  vi.useRealTimers();
});

/** Tests the code under a heading. `load` runs it on a fake API, with a global for each name that it declares. */
function recipe(title, claim, check) {
  const file = join(scratch, `${tested.push(title)}.ts`);
  test(`${title}: ${claim}`, async () => {
    let api: ReturnType<typeof fakeApi>;
    await check(async (script, declared = {}) => {
      api = fakeApi(script);
      for (const [name, value] of Object.entries({ client: api.client, ...declared })) vi.stubGlobal(name, value);
      writeFileSync(file, recipes.get(title));
      return { ...(await import(file)), ...api };
    });
    expect(api.refusals).toEqual([]);
  });
}

const thinking = (...parts) => [{ thinking: 'Hm.' }, ...parts];
const calls = (tool, input = {}) => thinking({ tool, input });
const each = (requests, field) => requests.map((request) => request[field]);
const thoughtsIn = ({ history }) => JSON.stringify(history).split('"signature"').length - 1;

recipe('The date in a prompt', 'the next day shows only the new date, and keeps the thinking', async (load) => {
  const { agent, requests } = await load(() => thinking('Booked.'));
  vi.setSystemTime(new Date(2030, 0, 1));
  const { messages } = await agent.run('Book one for today.');
  vi.setSystemTime(new Date(2030, 0, 2));
  await agent.run('And another.', { messages });
  expect(each(requests, 'guidance')).toEqual([['Today is Tue Jan 01 2030.'], ['Today is Wed Jan 02 2030.']]);
  expect(thoughtsIn(requests[1])).toBe(1);
});

recipe('A todo list', 'each call sees the present list alone', async (load) => {
  const { agent, requests } = await load([calls('tick', { step: 'tag' }), 'Tagged.']);
  await agent.run('Release it.', { context: { done: new Set(['test']) } });
  expect(each(requests, 'guidance')).toEqual([
    ['[x] test\n[ ] tag\n[ ] announce'],
    ['[x] test\n[x] tag\n[ ] announce'],
  ]);
});

recipe('Tools by permission', "a guest's refund does not run, and a manager's does", async (load) => {
  const run = vi.fn();
  const tools = { search: spyTool('search'), refund: spyTool('refund', { run }) };
  const { agent, requests } = await load([calls('refund'), 'I may not.', calls('refund'), 'Done.'], tools);
  const { messages } = await agent.run('Refund it.', { context: { role: 'guest' } });
  expect(run).not.toHaveBeenCalled();
  await agent.run('Refund it.', { messages, context: { role: 'manager' } });
  expect(run).toHaveBeenCalledOnce();
  expect(each(requests, 'offered').map(String)).toEqual(['search', 'search', 'search,refund', 'search,refund']);
});

recipe('Plan, then act', 'nothing is edited until a plan is approved', async (load) => {
  const run = vi.fn();
  const [rash, sound] = ['rash', 'sound'].map((plan) => calls('propose', { plan }));
  const script = [rash, calls('edit', { isEarly: true }), sound, calls('edit'), 'Done.'];
  const { agent, requests } = await load(script, { read: spyTool('read'), edit: spyTool('edit', { run }) });
  await agent.run('Fix it.', { context: {}, onApproval: ({ input }) => input.plan === 'sound' });
  expect(run.mock.calls.map(([input]) => input)).toEqual([{}]);
  expect(requests[2]).toMatchObject({ offered: ['read', 'propose'], guidance: [expect.stringContaining('propose')] });
  expect(requests[3]).toMatchObject({ offered: ['read', 'edit'], guidance: [expect.stringContaining('Carry out')] });
});

recipe('A cheaper model for one step', 'the second call has the usual model and no forced tool', async (load) => {
  const { agent, requests } = await load([[{ tool: 'search' }], 'Found.'], { search: spyTool('search') });
  await agent.run('Find it.');
  expect(each(requests, 'model')).toEqual(['claude-haiku-5-5', 'claude-opus-5-6']);
  expect(each(requests, 'tool_choice')).toEqual([{ type: 'tool', name: 'search' }, undefined]);
});

recipe('A handoff', 'billing answers with its own prompt and tools, and the whole history', async (load) => {
  const script = [thinking('Welcome.'), calls('to_billing'), calls('refund'), 'Refunded.'];
  const { answer, requests } = await load(script, { store: memoryStore(), refund: spyTool('refund') });
  expect([await answer('c', 'Hello.'), await answer('c', 'I paid twice.')]).toEqual(['Welcome.', 'Refunded.']);
  expect(requests[2]).toMatchObject({ system: [{ text: 'You settle bills.' }], offered: ['refund'] });
  expect(JSON.stringify(requests[2].history)).toContain('I paid twice.');
});

recipe('A budget in dollars', 'the bill is exact, and a sub-agent is stopped once it is spent', async (load) => {
  // $0.20 of input, $0.50 of output and $0.01 for the search, on each turn for ever.
  const helper = fakeApi(() => ({
    content: [{ serverTool: 'web_search', result: [] }, { tool: 'read' }],
    usage: { input_tokens: 200_000, output_tokens: 100_000 },
  }));
  const options = { client: helper.client, model: 'claude-haiku-4-5-20251001', tools: [spyTool('read')], maxTurns: 9 };
  const research = createAgent(options).asTool({ name: 'research', description: 'Look it up' });
  // $0.05 of input, $0.05 of output, $0.05 read, $0.25 written for five minutes and $0.10 for an hour.
  const cache_creation = { ephemeral_5m_input_tokens: 40_000, ephemeral_1h_input_tokens: 10_000 };
  const usage = { input_tokens: 10_000, output_tokens: 2000, cache_read_input_tokens: 100_000, cache_creation };
  const { agent, dollars } = await load([{ content: calls('research', { prompt: 'Dig.' }), usage }], { research });

  const { stopReason, llmCalls } = await agent.run('Go.');
  expect(stopReason).toBe('stop_condition');
  expect(llmCalls.map(dollars)).toEqual([0.5, 0.71, 0.71, 0.71].map((sum) => expect.closeTo(sum, 9)));

  const part = { input_tokens: 100_000, output_tokens: 0 };
  const iterations = [
    { type: 'compaction', ...part },
    { type: 'advisor_message', model: 'claude-opus-5', ...part },
    { type: 'message', ...part },
  ];
  expect(dollars({ model: options.model, rawUsage: { ...part, iterations } })).toBeCloseTo(0.1 + 0.5 + 0.1, 9);
  expect(() => dollars({ model: MODEL, rawUsage: part })).toThrow('no price');
});

recipe('Clearing old results', 'each request asks the API to clear, and holds every result', async (load) => {
  const { agent, requests } = await load([calls('read'), calls('read'), 'Read.'], { read: spyTool('read') });
  await agent.run('Read it.');
  expect(requests.map(({ context_management }) => context_management.edits[0].keep.value)).toEqual([5, 5, 5]);
  expect(JSON.stringify(requests[2].history).match(/read done/g)).toHaveLength(2);
});

recipe('A question to the user', 'the answer is the result of the call', async (load) => {
  const showDialog = vi.fn(async () => 'Blue');
  const { exchange, requests } = await load([calls('ask_user', { question: 'Which colour?' }), 'Ordered.'], {
    showDialog,
  });
  expect((await exchange.result).text).toBe('Ordered.');
  expect(showDialog.mock.calls).toEqual([['Which colour?']]);
  expect(requests[1].history.at(-1).content).toMatchObject([{ type: 'tool_result', content: 'Blue' }]);
});

recipe('A long job', 'a valid webhook ends the wait, and a wrong or repeated one changes nothing', async (load) => {
  const enqueue = vi.fn();
  const script = [calls('render', { scene: 'dawn' }), 'It is ready.'];
  const { onPrompt, onWebhook, requests } = await load(script, { store: memoryStore(), enqueue });
  expect((await onPrompt('c', 'Render the dawn.')).stopReason).toBe('suspended');
  const [[{ conversationId, toolCallId, input }]] = enqueue.mock.calls;
  expect(input).toEqual({ scene: 'dawn' });
  await expect(onWebhook(conversationId, toolCallId, { url: 7 })).rejects.toMatchObject({ code: 'invalid_result' });
  for (const url of ['https://example.com/dawn', 'https://example.com/again']) {
    expect((await onWebhook(conversationId, toolCallId, { url })).text).toBe('It is ready.');
  }
  expect(requests).toHaveLength(2);
  expect(JSON.stringify(requests[1].history)).toContain('example.com/dawn');
});

recipe('A chart for the page', 'the page gets the points, and the model does not', async (load) => {
  const salesOf = async () => [31_415, 92_653];
  const { chart, client, requests } = await load([calls('chart', { year: 2030 }), 'There.'], { salesOf });
  const shown = [];
  const exchange = createAgent({ client, model: MODEL, tools: [chart] }).start('Chart it.');
  exchange.on('tool_end', ({ data }) => shown.push(data));
  await exchange.result;
  expect(shown).toEqual([{ points: [31_415, 92_653] }]);
  expect(JSON.stringify(requests[1])).not.toContain('31415,');
});

recipe('Bash and memory', 'a note is written to the folder, and only an approved command runs', async (load) => {
  const sandbox = { exec: vi.fn(async () => 'a.ts'), restart: vi.fn(async () => 'Restarted.') };
  const note = { command: 'create', path: '/memories/taste.md', file_text: 'Likes tabs.' };
  const shell = [{ command: 'ls' }, { command: 'make clean' }, { restart: true }, { command: 7 }];
  const script = [calls('memory', note), shell.map((input) => ({ tool: 'bash', input })), 'Done.'];
  const { agent, requests } = await load(script, { folder: scratch, sandbox });
  await agent.run('Look around.', { onApproval: ({ input }) => input.command !== 'make clean' });
  expect(requests[0].tools).toEqual([
    { type: 'memory_20250818', name: 'memory' },
    { type: 'bash_20250124', name: 'bash' },
  ]);
  expect(readFileSync(join(scratch, 'memories/taste.md'), 'utf8')).toBe('Likes tabs.');
  expect(sandbox.exec.mock.calls).toEqual([['ls', expect.any(AbortSignal)]]);
  expect(sandbox.restart).toHaveBeenCalledOnce();
});

test('every recipe on the page has a test', () => {
  expect(tested).toEqual(page.match(/(?<=^## ).*/gm));
});

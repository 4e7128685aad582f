import { betaZodTool } from '@anthropic-ai/sdk/helpers/beta/zod';
import { createAgent, memoryStore } from 'turnchart';
import { anyModel, checkAgent, fakeApi, InvariantError } from 'turnchart/testing';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { BUILT_IN } from '../../src/testing/check/built-in.ts';
import { MODEL, never, resultsIn, spyTool, tick } from '../support/agent.ts';

const agentWith = (options) => createAgent({ client: fakeApi([]).client, model: MODEL, ...options });
const calls = (...names) => names.map((tool) => ({ tool }));

/** A check of tools, given by their policies, that each write their name to the world. */
const logging = (policies, invariant, options = {}) => ({
  world: () => [],
  agent: (world) =>
    agentWith({
      tools: Object.entries(policies).map(([name, policy]) =>
        spyTool(name, { run: () => world.push(name), ...policy }),
      ),
    }),
  prompt: 'Go',
  script: [calls(...Object.keys(policies)), 'Finished.'],
  invariants: { 'it holds': invariant },
  ...options,
});
const failure = (options) =>
  checkAgent(options).then(
    () => expect.unreachable('the check passed'),
    (error) => (error instanceof InvariantError ? error : Promise.reject(error)),
  );
const ALL = ['abort', 'modelFailure', 'toolFailure', 'denial', 'steering', 'crash', 'order'];
const allBut = (...kinds) => ALL.filter((kind) => !kinds.includes(kind));

describe('each disturbance is tried, and can be skipped', () => {
  const gated = { a: { needsApproval: true, idempotent: true }, b: {} };
  test.each([
    ['abort', ({ result }) => result.stopReason !== 'aborted', '1.abort'],
    ['modelFailure', ({ result }) => result.llmCalls.every(({ error }) => !error), '1.overload'],
    ['toolFailure', ({ events }) => events.every(({ outcome, name }) => !name || outcome !== 'failed'), '4.fail'],
    ['denial', ({ events }) => events.every(({ outcome }) => outcome !== 'denied'), '3.deny'],
    ['steering', ({ events }) => events.every(({ source }) => source !== 'steering'), '1.steer'],
    ['crash', ({ world }) => world.filter((name) => name === 'a').length < 2, '5.crash'],
  ])('%s', async (kind, invariant, variant) => {
    expect(await failure(logging(gated, invariant))).toMatchObject({ invariant: 'it holds', variant });
    await checkAgent(logging(gated, invariant, { skip: [kind] }));
  });

  test('order', async () => {
    const check = logging({ a: {}, b: {} }, ({ world }) => world.join() !== 'b,a');
    expect((await failure(check)).variant).toBe('3.swap1');
    await checkAgent({ ...check, skip: ['order'] });
  });
});

test('a failure tells its path, and `only` runs that variant alone', async () => {
  const check = logging({ pay: { idempotent: true } }, ({ world }) => expect(world.length).toBeLessThan(2));
  const error = await failure(check);
  expect(error.message).toBe(`Broken: it holds
expected 2 to be less than 2

   1. The model is asked.
   2. The model asks for pay.
   3. pay({}) runs.
>  4. The process crashes after pay ran, before its result is stored. A new one resumes.
   5. pay({}) runs.
   6. pay returns "2".
   7. The model is asked.
   8. The model answers: "Finished."
   9. The Exchange ends with end_turn.

To run this variant alone, pass  only: '4.crash'`);
  expect(error.cause.name).toBe('AssertionError');
  const worlds = [];
  const again = await failure({ ...check, only: error.variant, cleanup: (world) => worlds.push(world) });
  expect(again.message).toBe(error.message);
  expect(worlds).toEqual([['pay', 'pay']]);
});

test('a fault that needs two disturbances is found at depth 2, and by the shortest path at depth 3', async () => {
  const check = logging({ pay: { idempotent: true } }, ({ world }) => world.length < 3, { skip: allBut('crash') });
  await checkAgent(check);
  expect((await failure({ ...check, depth: 2 })).variant).toBe('4.crash+6.crash');
  expect((await failure({ ...check, depth: 3 })).variant).toBe('4.crash+6.crash');
});

test('two calls that check and then act are run at the same time, and `exclusive` mends them', async () => {
  const check = (exclusive) => ({
    world: () => ({ seats: 1 }),
    agent(world) {
      const run = async () => {
        if (world.seats === 0) return 'Full';
        await tick();
        return --world.seats;
      };
      return agentWith({ tools: [spyTool('book', { run, exclusive })] });
    },
    prompt: 'Go',
    script: [calls('book', 'book'), 'Booked.'],
    invariants: { 'no overbooking': ({ world }) => world.seats >= 0 },
  });
  expect((await failure(check(false))).variant).toBe('3.overlap');
  await checkAgent(check(true));
});

test('a script that retries shows what a failure after the effect does', async () => {
  const script = ({ history }) => (resultsIn(history).some(({ is_error }) => !is_error) ? 'Paid.' : calls('pay'));
  const check = logging({ pay: {} }, ({ world }) => world.length < 2, { script });
  expect((await failure(check)).variant).toBe('4.lose');
});

test('a tool that is aborted while it runs gets its signal, and is waited for', async () => {
  const run =
    (world) =>
    async (_, { signal }) => {
      world.push('debit');
      await tick();
      world.push(signal.aborted ? 'gave up' : 'credit');
    };
  const agent = (world) => agentWith({ tools: [spyTool('move', { run: run(world) })] });
  const check = logging({ move: {} }, ({ world }) => !world.includes('gave up'), { agent });
  expect((await failure(check)).variant).toBe('3.interrupt');
});

test('a hook that throws on an error result breaks a built-in invariant', async () => {
  const hooks = { afterToolCall: ({ content }) => ({ content: JSON.parse(content).id }) };
  const agent = agentWith({ hooks, tools: [spyTool('get', { run: () => ({ id: 'x' }) })] });
  const error = await failure({ agent, prompt: 'Go', script: [calls('get'), 'Done.'] });
  expect(error).toMatchObject({ invariant: 'no hook throws', variant: '3.fail' });
});

test('the clients, stores and inspectors of an agent and its sub-agents are never used', async () => {
  const used = [];
  const spy = (what) => () => used.push(what);
  const real = {
    client: { beta: { messages: { create: spy('client') } } },
    store: { ...memoryStore(), load: spy('load'), append: spy('append') },
    inspect: spy('inspect'),
  };
  const dig = spyTool('dig', { needsApproval: true });
  const inner = agentWith({ ...real, tools: [dig] }).asTool({ name: 'inner', description: 'Digs' });
  const outer = agentWith({ ...real, tools: [{ ...inner, exclusive: true }] }).asTool({
    name: 'outer',
    description: 'Asks',
  });
  const ask = (tool) => [{ tool, input: { prompt: 'Dig' } }];
  const report = await checkAgent({
    agent: agentWith({ ...real, tools: [outer] }),
    prompt: 'Go',
    script: [ask('outer'), 'Done.'],
    subAgents: { outer: [ask('inner'), 'Asked.'], inner: [calls('dig'), 'Dug.'] },
  });
  expect(used).toEqual([]);
  expect(dig.runs.length).toBeGreaterThan(report.variants / 2);
});

test('sub-agents that run side by side each follow their own script', async () => {
  const sub = (name) => agentWith({}).asTool({ name, description: name });
  await checkAgent({
    agent: agentWith({ tools: [sub('a'), sub('b')] }),
    prompt: 'Go',
    script: [['a', 'b', 'a'].map((tool) => ({ tool, input: { prompt: 'Same' } })), 'Done.'],
    subAgents: { a: ['From a'], b: ['From b'] },
    skip: allBut('order', 'crash'),
    invariants: {
      'answers match': ({ result }) =>
        expect(resultsIn(result.messages).map(({ content }) => content)).toEqual(['From a', 'From b', 'From a']),
    },
  });
});

test('an agent with every kind of option passes, the same way each time, whatever its backoff', async () => {
  const slowly = (value) => () => new Promise((resolve) => setTimeout(resolve, Math.random() * 3, value));
  const sdkTool = betaZodTool({ name: 'sdk', description: 'SDK', inputSchema: z.object({}), run: () => 'ok' });
  const agent = agentWith({
    tools: [
      spyTool('read', { readOnly: true, run: (_, { context }) => context.user }),
      spyTool('edit', { needsApproval: slowly(true), timeoutMs: 60_000 }),
      sdkTool,
      { type: 'web_search_20250305', name: 'web_search' },
    ],
    hooks: { beforeToolCall: slowly(), afterToolCall: slowly(), beforeFinish: slowly() },
    stopWhen: slowly(false),
    output: z.object({ ok: z.boolean() }),
    retry: { baseDelayMs: 60_000 },
    thread: true,
    maxTurns: 3,
  }).with({ context: { user: 'u1' } });
  const run = async () => {
    const seen = [];
    const report = await checkAgent({
      agent,
      prompt: 'Go',
      messages: [
        { role: 'user', content: 'Hi' },
        { role: 'assistant', content: 'Hello' },
      ],
      script: [
        { status: 429, headers: { 'retry-after': '50' } },
        [{ thinking: 'Hm.' }, ...calls('read', 'edit', 'sdk')],
        '{"ok":true}',
      ],
      invariants: { note: ({ result }) => seen.push(resultsIn(result.messages)) },
    });
    return { report, seen };
  };
  const first = await run();
  expect(first.seen[0].map(({ content }) => content)).toEqual(['u1', 'edit done', 'ok']);
  expect(Object.keys(first.report.stopReasons).sort()).toEqual(['aborted', 'end_turn', 'error']);
  expect(await run()).toEqual(first);
});

test('a tool that never returns, and a model that never stops, are reported', async () => {
  const hung = await failure(logging({ wait: { run: never } }, () => true, { timeoutMs: 200 }));
  expect(hung.message).toContain('After 200 ms it still waited for the tool wait.');
  const endless = await failure(logging({ a: {} }, () => true, { script: () => calls('a') }));
  expect(endless).toMatchObject({ invariant: 'the Exchange comes to an end', variant: 'ordinary' });
}, 120_000);

test('text from a tool cannot move the cursor of the terminal that shows a failure', async () => {
  const invariant = () => Promise.reject(new Error('\x1b[2J'));
  const { message } = await failure(logging({ a: { run: () => '\x1b[2J\x9b\u202e' } }, invariant));
  expect(message).toContain('a returns "\\u001b[2J\\u009b\\u202e"');
  expect(message).not.toContain('\x1b');
});

test.each([
  [{ agent: {} }, '`agent` must be what createAgent returns'],
  [{ agent: () => undefined }, '`agent` must be what createAgent returns'],
  [{ prompt: '' }, /prompt/],
  [{ invariant: {} }, 'there is no option `invariant`'],
  [{ invariants: { a: true } }, '`invariants` must be an object of functions'],
  [{ skip: ['crashes'] }, "`skip` must be an array of 'abort'"],
  [{ events: ['go'] }, "such as [{ type: 'confirmed' }], not that array"],
  [{ script: anyModel }, '`script` must be what `anyModel()` returns, not a function'],
  [{ only: 'crash' }, '`only` must be a variant as a failure names it'],
  [{ only: '1.deny' }, 'the variant 1.deny never came to 1.deny'],
  [{ script: [calls('a')] }, 'the script failed at step 1: it has run out'],
  [{ script: [calls('typo'), 'Done.'] }, `the script's call of "typo" never reached a tool`],
  [
    { agent: agentWith({ tools: [spyTool('a', { run: (_, { context }) => context.bank })] }) },
    /"a" threw "TypeError: .* with nothing disturbed.*agent.with\({ context }\)/,
  ],
  [{ depth: 3, maxVariants: 50 }, 'depth 3 needs more than 50 variants'],
  [
    {
      agent: agentWith({ tools: [agentWith({}).asTool({ name: 'sub', description: 'Sub' })] }),
      script: [[{ tool: 'sub', input: { prompt: 'Go' } }], 'Done.'],
    },
    'Pass `subAgents: { "sub":',
  ],
])('a check that cannot mean anything is refused: %#', async (options, message) => {
  await expect(checkAgent(logging({ a: {} }, () => true, options))).rejects.toThrow(message);
});

// Only a faulty loop breaks these, so each is shown the evidence that such a loop would leave.
describe('a built-in invariant objects', () => {
  const ran = (tool = {}) => ({ type: 'ran', toolCallId: 't', tool: { name: 'pay', ...tool } });
  const open = { role: 'assistant', content: [{ type: 'tool_use', id: 't', name: 'pay', input: {} }] };
  test.each([
    ['the API accepts every request', { refusals: ['No'] }],
    ['the history can be continued', { result: { messages: [open] } }],
    ['no more than maxTurns', { result: { turns: 3 }, maxTurns: 2 }],
    ['only a readOnly or idempotent call runs twice', { entries: [ran(), ran()] }],
    ['no call that needs approval runs without it', { entries: [ran({ needsApproval: true })] }],
    [
      'no call that needs approval runs without it',
      { entries: [{ type: 'approval_request', toolCallId: 't' }, ran()] },
    ],
    ['nothing starts after an abort', { entries: [{ type: 'aborted' }, ran()] }],
    ['steering is delivered once, or handed back', { entries: [{ type: 'steered' }] }],
  ])('%s', (name, { result, ...rest }) => {
    const evidence = {
      entries: [],
      refusals: [],
      maxTurns: 0,
      ...rest,
      result: { messages: [], undelivered: [], ...result },
    };
    expect(Object.keys(BUILT_IN).filter((each) => BUILT_IN[each](evidence))).toEqual([name]);
  });
});

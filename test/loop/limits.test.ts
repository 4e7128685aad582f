import { watch } from 'turnchart';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createActor, toPromise } from 'xstate';
import { expectContinuable, never, next, resultsIn, scripted, spyTool } from '../support/agent.ts';

const tools = () => [spyTool('ok'), spyTool('bad', { run: () => Promise.reject(new Error('No.')) })];
const warnedAt = ({ requests }) =>
  requests.flatMap(({ messages }, index) => (/keep failing/.test(messages.at(-1).content) ? [index] : []));

describe('no_progress', () => {
  it.each([
    ['the same call fails a third time', () => [{ tool: 'bad' }], 3, [2]],
    ['it does so beside calls that work', (_, n) => [{ tool: 'ok', input: { n } }, { tool: 'bad' }], 3, [2]],
    [
      'its keys come in another order',
      (_, n) => [{ tool: 'bad', input: n % 2 ? { a: 1, b: 2 } : { b: 2, a: 1 } }],
      3,
      [2],
    ],
    ['two failures alternate', (_, n) => [{ tool: 'bad', input: { n: n % 2 } }], 5, [3, 4]],
    ['every call fails for eight turns', (_, n) => [{ tool: 'bad', input: { n } }], 8, [7]],
  ])('stops the Exchange after a warning when %s', async (_, script, turns, warnings) => {
    const { agent, api } = scripted(script, { tools: tools() });
    expect(await agent.run('Go')).toMatchObject({ stopReason: 'no_progress', turns });
    expect(warnedAt(api)).toEqual(warnings);
  });

  it('forgets failures after a clean turn, and bears with a repeated success', async () => {
    const { agent } = scripted((_, n) => [{ tool: n % 3 === 2 || n > 8 ? 'ok' : 'bad' }], {
      tools: tools(),
      maxTurns: 20,
    });
    expect((await agent.run('Go')).stopReason).toBe('max_turns');
  });
});

describe('stopWhen', () => {
  it('is asked after each tool turn, with the progress and the context', async () => {
    const seen = [];
    const stopWhen = async (progress, { context }) => seen.push(progress) === context;
    const result = await scripted(() => [{ tool: 'ok' }], { tools: tools(), stopWhen }).agent.run('Go', { context: 2 });
    expect(result).toMatchObject({ stopReason: 'stop_condition', turns: 2 });
    expect(seen[1]).toMatchObject({
      toolCalls: 2,
      usage: { inputTokens: 20 },
      elapsedMs: expect.any(Number),
      lastCalls: [{ name: 'ok', isError: false }],
    });
  });
});

describe('wrapUp', () => {
  it('asks for an answer with one uncounted call, and still names the limit', async () => {
    const { agent, api } = scripted([[{ tool: 'ok' }], 'Half done.'], { tools: tools(), maxTurns: 1, wrapUp: true });
    expect(await agent.run('Go')).toMatchObject({ stopReason: 'max_turns', turns: 1, text: 'Half done.' });
    expect(api.requests[1]).toMatchObject({ tool_choice: { type: 'none' }, tools: api.requests[0].tools });
  });

  it.each([[[{ tool: 'ok' }, 'x']], [{ status: 403 }], [[]], [{ content: 'x', stop: 'max_tokens' }]])(
    'runs nothing more when that call gives %j',
    async (reply) => {
      const ok = spyTool('ok', { readOnly: true });
      const { agent, api } = scripted([[{ tool: 'ok' }], reply], { tools: [ok], maxTurns: 1, wrapUp: true });
      const { stopReason, messages } = await agent.run('Go');
      expect([stopReason, ok.runs.length, api.requests.length]).toEqual(['max_turns', 1, 2]);
      await expectContinuable(messages, api);
    },
  );
});

describe('calls that keep giving the same results', () => {
  it.each([
    ['one call', () => ({}), 42],
    ['a cycle of three', (n) => ({ page: n % 3 }), 46],
  ])('draw one warning, and then no_progress: %s', async (_, inputAt, turns) => {
    const { agent, api } = scripted((_, n) => [{ tool: 'ok', input: inputAt(n) }], { tools: tools() });
    expect(await agent.run('Go')).toMatchObject({ stopReason: 'no_progress', turns });
    expect(JSON.stringify(api.requests.at(-1).messages).match(/same tool calls/g)).toHaveLength(1);
  });

  it('go on for as long as a result is new', async () => {
    let polls = 0;
    const poll = spyTool('poll', { run: () => `${'.'.repeat(5000)} ${Math.floor(polls++ / 25)}% ${'.'.repeat(5000)}` });
    const { agent } = scripted(() => [{ tool: 'poll' }], { tools: [poll], maxTurns: 60, maxToolResultChars: 11_000 });
    expect((await agent.run('Go')).stopReason).toBe('max_turns');
  });
});

describe('depth', () => {
  it('sub-agents nest 32 deep, and the next is an error result', async () => {
    const { agent: leaf, api } = scripted(({ history }) =>
      history.length === 1 ? [{ tool: 'down', input: { prompt: 'Go' } }] : resultsIn(history)[0].content,
    );
    let agent = leaf;
    for (let level = 0; level < 40; level++)
      agent = leaf.with({ tools: [agent.asTool({ name: 'down', description: '' })] });
    expect((await agent.run('Go')).text).toMatch(/nested 32 deep/);
    expect(api.requests).toHaveLength(2 * 33);
  });

  it('an abort goes down a chain of 2,000 agents that run one another, and throws nothing', async () => {
    const controller = new AbortController();
    const results = [];
    const again = spyTool('again', {
      run(_, { signal }) {
        if (results.push(agent.run('Go', { signal })) === 2000) controller.abort();
        return results.at(-1);
      },
    });
    const { agent } = scripted(() => [{ tool: 'again' }], { tools: [again] });
    await agent.run('Go', { signal: controller.signal });
    expect(new Set((await Promise.all(results)).map(({ stopReason }) => stopReason))).toEqual(new Set(['aborted']));
  });
});

it('a guard that is overridden to hold for ever ends the actor with an error, and fires its signals', async () => {
  const hang = spyTool('hang', { run: never });
  const { agent } = scripted([[{ tool: 'hang' }]], { tools: [hang] });
  const machine = agent.machine.provide({
    guards: {
      canAdmitCall: ({ context }) =>
        context.ledger.inbox.length > 0 || context.slots.next < context.ledger.round.calls.length,
    },
  });
  const actor = createActor(machine, { input: { prompt: 'Go' } });
  const ends = [];
  watch(actor, ({ result }) => result && ends.push(result));
  const ended = toPromise(actor.start());
  await vi.waitFor(() => expect(hang.runs).toHaveLength(1));
  actor.send({ type: 'steer', prompt: 'Spin' });
  await expect(ended).rejects.toThrow(/Infinite loop/);
  expect([hang.runs[0].signal.aborted, ends]).toMatchObject([true, [{ stopReason: 'error' }]]);
});

it.each([-86_400_000, 86_400_000])(
  'a backoff, a timeout and elapsedMs ignore a clock that is set %i ms',
  async (jump) => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date', 'performance'] });
    onTestFinished(() => void vi.useRealTimers());
    const seen = [];
    const { agent, api } = scripted([{ status: 429, headers: { 'retry-after': '5' } }, [{ tool: 'slow' }], 'Done.'], {
      tools: [spyTool('slow', { run: never, timeoutMs: 3000 })],
      stopWhen: ({ elapsedMs }) => seen.push(elapsedMs) > 1,
    });
    const exchange = agent.start('Go');
    for (const type of ['retry', 'tool_start']) exchange.on(type, () => vi.setSystemTime(Date.now() + jump));
    await next(exchange, 'retry');
    await vi.advanceTimersByTimeAsync(4990);
    expect(api.requests).toHaveLength(1);
    await Promise.all([next(exchange, 'tool_start'), vi.advanceTimersByTimeAsync(10)]);
    await vi.advanceTimersByTimeAsync(3000);
    expect([(await exchange.result).text, seen]).toEqual(['Done.', [8000]]);
  },
);

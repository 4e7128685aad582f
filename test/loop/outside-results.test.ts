import { createView, defineTool, memoryStore } from 'turnchart';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createActor, createMachine, sendTo, toPromise } from 'xstate';
import * as z from 'zod';
import { collect, deferred, next, resultsIn, scripted, settled, spyTool } from '../support/agent.ts';

const askTool = (more = {}) =>
  defineTool({
    name: 'ask',
    description: 'Ask',
    input: z.object({ q: z.string().default('Colour?') }),
    output: z.string(),
    ...more,
  });
const ASK = [{ tool: 'ask', id: 'q1' }];
const REQUEST = { toolCallId: 'q1', name: 'ask', input: { q: 'Colour?' } };
const asking = (options = {}, tool = askTool()) => scripted([ASK, 'Thanks.'], { tools: [tool], ...options });
const answerOf = ({ messages }) => resultsIn(messages).map(({ content }) => content);

/** An agent whose sub-agent asks. */
function delegating(options = {}) {
  const inner = scripted(
    (request) => (request.history.length === 1 ? ASK : `Got ${resultsIn(request.history)[0].content}`),
    { tools: [askTool()] },
  );
  const tools = [inner.agent.asTool({ name: 'helper', description: 'Helps' })];
  return scripted([[{ tool: 'helper', input: { prompt: 'Find out' } }], 'Thanks.'], { tools, ...options });
}

const WAYS = [
  ['its own call', asking, 'Blue'],
  ["a sub-agent's call", delegating, 'Got Blue'],
];

describe.each(WAYS)('a result from outside, for %s,', (_, make, told) => {
  it('is awaited in a state, refused if it is invalid, and taken once', async () => {
    const exchange = make().agent.start('Go');
    const [view, events] = [createView(exchange.actor), collect(exchange)];
    expect(await next(exchange, 'result_request')).toMatchObject(REQUEST);
    expect(exchange.actor.getSnapshot().value).toEqual({ running: { toolTurn: 'awaitingResult' } });
    expect(view.getSnapshot()).toMatchObject({ status: 'awaiting_result', pendingResults: [REQUEST] });
    expect(await exchange.provideResult('other', { output: 'Blue' })).toBe(false);
    const given = [5, 'Blue', 'Red'].map((output) =>
      exchange.provideResult('q1', { output }).catch((error) => error.code),
    );
    expect(await Promise.all(given)).toEqual(['invalid_result', true, false]);
    expect(answerOf(await exchange.result)).toEqual([told]);
    expect(events.filter(({ type }) => type === 'result_refused')).toMatchObject([
      { problem: expect.stringMatching(/expected string/) },
    ]);
    expect(view.getSnapshot().pendingResults).toEqual([]);
  });

  it('suspends a stored run, whoever approves, and comes with a resume', async () => {
    const store = memoryStore();
    const { agent } = make({ store });
    const first = await agent.run('Go', { conversationId: 'c', onApproval: () => true });
    expect(first).toMatchObject({ stopReason: 'suspended', pendingResults: [REQUEST] });
    const resume = (result) => agent.resume('c', { results: [{ toolCallId: 'q1', ...result }], onApproval: 'suspend' });
    await expect(resume({ output: 5 }).result).rejects.toMatchObject({ code: 'invalid_result' });
    await expect(resume({ toolCallId: 'x', output: 'Blue' }).result).rejects.toMatchObject({
      code: 'unknown_tool_call',
    });
    expect(await agent.load('c')).toMatchObject({ status: 'suspended', pendingResults: [REQUEST] });
    const exchange = resume({ output: 'Blue' });
    const events = collect(exchange);
    expect(answerOf(await exchange.result)).toEqual([told]);
    expect(events.map(({ type }) => type)).not.toContain('result_request');
    expect(answerOf(await resume({ output: 'Red' }).result)).toEqual([told]);
    await expect.poll(async () => (await store.poll(['c']))[0].inbox).toEqual([]);
  });

  it('reaches a live owner from a follower', async () => {
    const { agent } = make({ store: memoryStore() });
    const owner = agent.start('Go', { conversationId: 'c' });
    await next(owner, 'result_request');
    const follower = agent.with({ tools: [] }).follow('c');
    await expect(follower.provideResult('q1', { output: 5 })).rejects.toMatchObject({ code: 'invalid_result' });
    expect(await follower.provideResult('q1', { output: 'Blue' })).toBe(true);
    expect(answerOf(await follower.result)).toEqual([told]);
  });

  it('waits in the inbox when there is no owner, and the first stands', async () => {
    const { agent } = make({ store: memoryStore() });
    await agent.run('Go', { conversationId: 'c' });
    const give = (output) => agent.follow('c').provideResult('q1', { output });
    await expect(give(5)).rejects.toMatchObject({ code: 'invalid_result' });
    expect([await give('Blue'), await give('Red')]).toEqual([true, false]);
    expect(answerOf(await agent.resume('c').result)).toEqual([told]);
  });

  it('is asked for again after a crash, and not answered "unknown"', async () => {
    const { agent } = make({ store: memoryStore() });
    const first = agent.start('Go', { conversationId: 'c' });
    await next(first, 'result_request');
    first.actor.stop();
    const second = agent.resume('c', { takeOver: true });
    second.on('result_request', ({ toolCallId }) => second.provideResult(toolCallId, { output: 'Blue' }));
    expect(answerOf(await second.result)).toEqual([told]);
  });

  it('fails a run that has no store', async () => {
    expect((await settled(make().agent.run('Go'))).error).toMatchObject({
      code: 'result_required',
      message: expect.stringMatching(/"ask"/),
    });
  });

  it('is asked of a parent machine, which replies', async () => {
    const reply = sendTo('agent', ({ event }) => ({
      type: 'provideResult',
      toolCallId: event.toolCallId,
      output: 'Blue',
    }));
    const host = createMachine({
      initial: 'working',
      output: ({ event }) => event.output,
      states: {
        working: {
          invoke: { id: 'agent', src: make().agent.machine, input: { prompt: 'Go' }, onDone: 'done' },
          on: { result_request: { actions: reply } },
        },
        done: { type: 'final', output: ({ event }) => event.output },
      },
    });
    expect(answerOf(await toPromise(createActor(host).start()))).toEqual([told]);
  });
});

describe('a call that awaits its result', () => {
  it('holds no place, and so no sibling', async () => {
    const work = deferred();
    const slow = spyTool('slow', { run: () => work.promise });
    const { agent } = scripted([[...ASK, { tool: 'slow' }], 'Done.'], {
      tools: [askTool(), slow],
      maxConcurrentTools: 1,
    });
    const exchange = agent.start('Go');
    await next(exchange, 'tool_start', ({ name }) => name === 'slow');
    expect([...exchange.actor.getSnapshot().tags].sort()).toEqual(['awaitingResult', 'busy', 'runningTools']);
    expect(await exchange.provideResult('q1', { error: 'No answer' })).toBe(true);
    work.resolve('Slow.');
    expect(resultsIn((await exchange.result).messages)).toMatchObject([
      { content: 'No answer', is_error: true },
      { content: 'Slow.' },
    ]);
  });

  it("takes a sub-agent's result at once, though a sibling holds the only place", async () => {
    const work = deferred();
    const inner = scripted([ASK, 'Got it.'], { tools: [askTool()] }).agent.asTool({ name: 'helper', description: '' });
    const tools = [inner, spyTool('slow', { run: () => work.promise })];
    const script = [[{ tool: 'helper', input: { prompt: 'Ask' } }, { tool: 'slow' }], 'Done.'];
    const exchange = scripted(script, { tools, maxConcurrentTools: 1 }).agent.start('Go');
    await next(exchange, 'tool_start', ({ name }) => name === 'slow');
    expect(await exchange.provideResult('q1', { output: 'Blue' })).toBe(true);
    work.resolve('Slow.');
    expect(answerOf(await exchange.result)).toEqual(['Got it.', 'Slow.']);
  });

  it('keeps a result for a sub-agent whose call has to be approved before it goes on', async () => {
    const { agent } = delegating({ store: memoryStore() });
    await agent.run('Go', { conversationId: 'c' });
    const strict = agent.with({ hooks: { beforeToolCall: () => ({ action: 'ask' }) } });
    const results = [{ toolCallId: 'q1', output: 'Blue' }];
    expect((await strict.resume('c', { results, onApproval: 'suspend' }).result).pendingApprovals).toHaveLength(1);
    expect(answerOf(await strict.resume('c', { results, onApproval: () => true }).result)).toEqual(['Got Blue']);
  });

  it('is approved first if it needs that, and its result passes afterToolCall', async () => {
    const hooks = { afterToolCall: ({ content }) => ({ content: content.replace('4111', '****') }) };
    const store = memoryStore();
    const { agent } = asking({ hooks, store }, askTool({ needsApproval: true }));
    expect((await agent.run('Go', { conversationId: 'c' })).pendingResults).toEqual([]);
    const decisions = [{ toolCallId: 'q1', approved: true, input: { q: 'Card?' } }];
    const { pendingResults } = await agent.resume('c', { decisions, onApproval: 'suspend' }).result;
    expect(pendingResults).toEqual([{ ...REQUEST, input: { q: 'Card?' } }]);
    const result = await agent.resume('c', { results: [{ toolCallId: 'q1', output: 'It is 4111' }] }).result;
    expect(answerOf(result)[0]).toMatch(/^It is \*{4}/);
    expect(JSON.stringify(await store.load('c'))).not.toContain('is 4111');
  });

  it('times out, by a deadline that a restart does not move', async () => {
    const { agent } = asking({ store: memoryStore() }, askTool({ timeoutMs: 200 }));
    const { pendingResults } = await agent.run('Go', { conversationId: 'c' });
    await expect.poll(() => Date.now() > pendingResults[0].deadline).toBe(true);
    const late = await agent.resume('c', { results: [{ toolCallId: 'q1', output: 'Blue' }] }).result;
    expect(answerOf(late)).toEqual([expect.stringMatching(/No result came/)]);
    expect(answerOf(await asking({}, askTool({ timeoutMs: 1 })).agent.start('Go').result)).toEqual(answerOf(late));
  });

  it('goes on waiting in a restored snapshot', async () => {
    const { agent } = asking();
    const first = createActor(agent.machine, { input: { prompt: 'Go' } }).start();
    await expect.poll(() => first.getSnapshot().hasTag('awaitingResult')).toBe(true);
    const snapshot = JSON.parse(JSON.stringify(first.getPersistedSnapshot()));
    first.stop();
    const second = createActor(agent.machine, { snapshot });
    expect(createView(second).getSnapshot().pendingResults).toEqual([REQUEST]);
    second.start().send({ type: 'provideResult', toolCallId: 'q1', output: 'Blue' });
    expect(answerOf(await toPromise(second))).toEqual(['Blue']);
  });

  it('is answered as interrupted by an abort', async () => {
    const exchange = asking().agent.start('Go');
    await next(exchange, 'result_request');
    exchange.abort();
    expect(await exchange.provideResult('q1', { output: 'Blue' })).toBe(false);
    expect(answerOf(await exchange.result)).toEqual([expect.stringMatching(/interrupted/)]);
  });

  it('takes JSON Schema for its output, and refuses what makes no sense at once', async () => {
    const exchange = asking({}, askTool({ output: { type: 'integer' } })).agent.start('Go');
    await next(exchange, 'result_request');
    await expect(exchange.provideResult('q1', { output: 1.5 })).rejects.toThrow(/integer/);
    expect(() => exchange.provideResult('q1', {})).toThrow(/either `output` or `error`/);
    expect(() => exchange.provideResult('q1', { content: 1 })).toThrow(/no option `content`/);
    expect(() => askTool({ run: () => '' })).toThrow(/cannot have `run`/);
    await exchange.provideResult('q1', { output: 0 });
    expect(answerOf(await exchange.result)).toEqual(['0']);
  });
});

describe('a deadline that passed during a suspension', () => {
  it.each([false, true])('ends the call before the Exchange can suspend again (nested: %s)', async (isNested) => {
    const inner = asking({}, askTool({ timeoutMs: 60_000 })).agent;
    const tools = [inner.asTool({ name: 'helper', description: 'Helps' })];
    const outer = scripted([[{ tool: 'helper', input: { prompt: 'Find out' } }], 'Thanks.'], { tools }).agent;
    const agent = (isNested ? outer : inner).with({ store: memoryStore() });
    const { conversationId, pendingResults } = await agent.run('Go');
    const resume = () => agent.resume(conversationId, { onApproval: 'suspend' }).result;
    expect((await resume()).stopReason).toBe('suspended');
    const clock = vi.spyOn(Date, 'now').mockReturnValue(pendingResults[0].deadline);
    onTestFinished(() => clock.mockRestore());
    expect(await resume()).toMatchObject({ stopReason: 'end_turn', pendingResults: [] });
  });
});

import { gate } from 'turnchart/testing';
import { describe, expect, it } from 'vitest';
import {
  collect,
  deferred,
  expectContinuable,
  never,
  next,
  resultsIn,
  scripted,
  spyTool,
  tick,
} from '../support/agent.ts';

describe('abort', () => {
  it('sends nothing if the signal has already fired, and keeps the prompt', async () => {
    const { agent, api } = scripted([]);
    const result = await agent.run('Go', { signal: AbortSignal.abort() });
    expect(result).toMatchObject({ stopReason: 'aborted', llmCalls: [], messages: [{ role: 'user', content: 'Go' }] });
    expect(api.requests).toEqual([]);
  });

  it('ends a request that has no answer yet', async () => {
    const hold = gate();
    const controller = new AbortController();
    const result = scripted([{ content: 'Late', before: hold }]).agent.run('Go', { signal: controller.signal });
    await hold.reached;
    controller.abort();
    expect((await result).llmCalls).toMatchObject([{ outcome: 'aborted' }]);
  });

  it('keeps the text that was shown and the usage that was known', async () => {
    const { agent, api } = scripted([[{ thinking: 'Hmm.' }, { text: ['Hel', 'lo', gate()] }]]);
    const exchange = agent.start('Go');
    const events = collect(exchange);
    exchange.on('text_delta', ({ text }) => text === 'lo' && exchange.abort());
    const result = await exchange.result;
    expect(result).toMatchObject({ stopReason: 'aborted', text: 'Hello', turns: 0, usage: { inputTokens: 10 } });
    expect(events.find(({ type }) => type === 'llm_call_end').discarded).toBe(false);
    await expectContinuable(result.messages, api);
  });

  it('keeps nothing of a reply that was still thinking', async () => {
    const exchange = scripted([[{ thinking: ['Hm', gate()] }]]).agent.start('Go');
    exchange.on('thinking_delta', () => exchange.abort());
    expect((await exchange.result).messages).toHaveLength(1);
  });

  it('never runs a call whose reply had not ended', async () => {
    const hold = gate();
    const a = spyTool('a');
    const { agent, api } = scripted([[{ tool: 'a' }, 'More', hold], 'Next.'], { tools: [a] });
    const exchange = agent.start('Go');
    await hold.reached;
    exchange.abort();
    const { messages, toolCalls } = await exchange.result;
    expect((await agent.run('Again', { messages })).text).toBe('Next.');
    expect([a.runs.length, toolCalls, api.requests.length]).toEqual([0, 0, 2]);
  });

  it('keeps a finished result, and tells a running call from one that never ran', async () => {
    const tools = [spyTool('a'), spyTool('b', { run: never }), spyTool('c', { exclusive: true })];
    const { agent, api } = scripted([[{ tool: 'a' }, { tool: 'b' }, { tool: 'c' }]], { tools, wrapUp: true });
    const exchange = agent.start('Go');
    await next(exchange, 'tool_end');
    exchange.abort();
    expect(tools[1].runs[0].signal.aborted).toBe(true);
    expect(tools[0].runs[0].signal.aborted).toBe(false);
    const { messages } = await exchange.result;
    expect(resultsIn(messages).map(({ content }) => content)).toEqual([
      'a done',
      expect.stringContaining('interrupted, may have taken effect'),
      expect.stringContaining('not run'),
    ]);
    expect([tools[2].runs.length, api.requests.length]).toEqual([0, 1]);
  });

  it('answers "not run" for a call that was cleared to start and had not begun', async () => {
    const a = spyTool('a');
    const exchange = scripted([[{ tool: 'a' }]], { tools: [a] }).agent.start('Go');
    exchange.on('tool_start', () => exchange.abort());
    expect([resultsIn((await exchange.result).messages)[0].content, a.runs]).toEqual([
      expect.stringContaining('not run'),
      [],
    ]);
  });

  it('ends once, hands steering back, and ignores a tool that finishes late', async () => {
    const late = deferred();
    const { agent, api } = scripted([[{ tool: 'a' }]], { tools: [spyTool('a', { run: () => late.promise })] });
    const exchange = agent.start('Go');
    const events = collect(exchange);
    await next(exchange, 'tool_start');
    exchange.steer('Also this');
    exchange.abort();
    exchange.abort();
    late.resolve('late');
    expect((await exchange.result).undelivered).toEqual(['Also this']);
    await tick();
    expect(events.filter(({ type }) => type === 'exchange_end')).toEqual([events.at(-1)]);
    expect(api.requests).toHaveLength(1);
  });

  it.each([
    ['backoff', [{ status: 529 }], { retry: { baseDelayMs: 60_000 } }, { assistantTurn: 'backoff' }],
    [
      'approval',
      [[{ tool: 'a' }]],
      { tools: [spyTool('a', { needsApproval: true })] },
      { toolTurn: 'awaitingApproval' },
    ],
    ['a review', ['Done.'], { hooks: { beforeFinish: never } }, 'reviewing'],
    ['stopWhen', [[{ tool: 'a' }]], { tools: [spyTool('a')], stopWhen: never }, 'checkingProgress'],
    ['beforeToolCall', [[{ tool: 'a' }]], { tools: [spyTool('a')], hooks: { beforeToolCall: never } }, 'toolTurn'],
    [
      'compaction',
      [[{ tool: 'a' }], [gate()]],
      { tools: [spyTool('a')], compaction: { atTokens: 1 } },
      { assistantTurn: 'compacting' },
    ],
  ])('works during %s', async (_, script, options, state) => {
    const { agent, api } = scripted(script, options);
    const exchange = agent.start('Go');
    while (!exchange.actor.getSnapshot().matches({ running: state })) await tick();
    exchange.abort();
    const { stopReason, messages } = await exchange.result;
    expect([stopReason, exchange.actor.getSnapshot().value]).toEqual(['aborted', 'aborted']);
    await expectContinuable(messages, api);
  });
});

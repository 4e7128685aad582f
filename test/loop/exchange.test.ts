import { getEventListeners } from 'node:events';
import { ExchangeError } from 'turnchart';
import { gate } from 'turnchart/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import {
  collect,
  deferred,
  expectContinuable,
  next,
  resultsIn,
  scripted,
  settled,
  spyTool,
  tick,
} from '../support/agent.ts';

const call = (tool, id = tool) => ({ tool, id });

describe('the reference Exchange', () => {
  const usage = { input_tokens: 100, output_tokens: 10, cache_read_input_tokens: 50, cache_creation_input_tokens: 5 };
  const script = [
    { content: [call('read'), call('grep')], usage },
    { content: [call('edit')], usage },
    { content: 'Done.', usage },
  ];
  const tools = () => ['read', 'grep', 'edit'].map((name) => spyTool(name));

  it('takes 3 turns, 2 tool rounds and 3 tool calls, and sums its usage', async () => {
    const result = await scripted(script, { tools: tools() }).agent.run('Fix it.');
    expect(result).toMatchObject({
      stopReason: 'end_turn',
      kind: 'user',
      text: 'Done.',
      turns: 3,
      toolRounds: 2,
      toolCalls: 3,
    });
    expect(result.usage).toEqual({ inputTokens: 300, outputTokens: 30, cacheReadTokens: 150, cacheWriteTokens: 15 });
    expect(result.llmCalls.map(({ outcome, requestId }) => [outcome, requestId])).toEqual(
      [1, 2, 3].map((n) => ['completed', `req_fake_${n}`]),
    );
    expect(JSON.parse(JSON.stringify(result))).toStrictEqual(result);
  });

  it('emits its turns in order to a for await', async () => {
    const turns = [];
    for await (const event of scripted(script, { tools: tools() }).agent.start('Fix it.')) {
      if (event.type === 'turn_start') turns.push(event.actor);
    }
    expect(turns).toEqual(['user', 'assistant', 'tool', 'assistant', 'tool', 'assistant']);
  });

  it('spawns an actor for each LlmCall and each tool call, and shows no client to an inspector', async () => {
    const charts = [];
    const inspect = (event) => {
      if (event.type === '@xstate.actor' && event.actorRef.logic.id) charts.push(event.actorRef.logic.id);
      if (event.type === '@xstate.snapshot') seen.push(JSON.stringify(event.snapshot));
    };
    const seen = [];
    await scripted(script, { tools: tools(), inspect }).agent.run('Fix it.', { context: { secret: 'host-secret' } });
    expect(charts).toEqual([
      'exchange',
      'llmCall',
      'toolExecution',
      'toolExecution',
      'llmCall',
      'toolExecution',
      'llmCall',
    ]);
    expect(seen.join()).not.toMatch(/fake-key|host-secret/);
  });
});

describe('streaming', () => {
  it('emits text and thinking as they come, and sends thinking back unchanged', async () => {
    const thinking = [{ thinking: '' }, { type: 'redacted_thinking', data: 'opaque' }, { thinking: ['Hm', 'm.'] }];
    const { agent, api } = scripted([[...thinking, call('a')], [{ text: ['Hel', 'lo'] }]], { tools: [spyTool('a')] });
    const exchange = agent.start('Hi');
    const events = collect(exchange);
    await exchange.result;
    const deltas = (type) => events.filter((event) => event.type === type).map(({ text }) => text);
    expect([deltas('thinking_delta'), deltas('text_delta')]).toEqual([
      ['Hm', 'm.'],
      ['Hel', 'lo'],
    ]);
    expect(api.requests[1].messages[1].content.map(({ type }) => type)).toEqual([
      'thinking',
      'redacted_thinking',
      'thinking',
      'tool_use',
    ]);
  });

  it('keeps characters whole when the network splits them', async () => {
    const text = 'naïve 😀 日本語 '.repeat(20);
    expect((await scripted([text], {}, { chunking: { seed: 3 } }).agent.run('Hi')).text).toBe(text);
  });

  it('takes usage from the delta without adding it to the start', async () => {
    const { usage } = await scripted([{ content: 'Hi', usage: { input_tokens: 100 } }]).agent.run('Hi');
    expect(usage.inputTokens).toBe(100);
  });

  it('goes on when a for await is left', async () => {
    const exchange = scripted(['Hello']).agent.start('Hi');
    for await (const _ of exchange) break;
    expect((await exchange.result).text).toBe('Hello');
  });

  it('joins the deltas that a slow reader has fallen behind on, and loses none', async () => {
    const exchange = scripted([[{ text: Array(5000).fill('ab') }]]).agent.start('Hi');
    const iterator = exchange[Symbol.asyncIterator]();
    await exchange.result;
    const deltas = [];
    for await (const event of iterator) if (event.type === 'text_delta') deltas.push(event.text);
    expect(deltas.join('')).toBe('ab'.repeat(5000));
    expect(deltas.length).toBeLessThan(1024);
  });

  it('gives a reader who comes after the end the last event', async () => {
    const exchange = scripted(['Hello']).agent.start('Hi');
    await exchange.result;
    const types = [];
    for await (const { type } of exchange) types.push(type);
    expect(types).toEqual(['exchange_end']);
  });

  it('works over real HTTP', async () => {
    const { agent, api } = scripted([[call('a')], 'Hello'], { tools: [spyTool('a')] });
    const server = await api.listen();
    onTestFinished(() => server.close());
    expect((await agent.with({ client: server.client }).run('Hi')).text).toBe('Hello');
  });
});

describe('maxTurns', () => {
  const endless = () => [{ tool: 'a' }, { tool: 'a' }, { tool: 'a' }];

  it('runs and answers the tools of the last turn, then gives back the history and usage', async () => {
    const a = spyTool('a');
    const { agent, api } = scripted(endless, { tools: [a], maxTurns: 2 });
    const result = await agent.run('Go');
    expect(result).toMatchObject({ stopReason: 'max_turns', turns: 2, toolCalls: 6, usage: { inputTokens: 20 } });
    expect([a.runs.length, resultsIn(result.messages).length, api.requests.length]).toEqual([6, 6, 2]);
    await expectContinuable(result.messages, api);
  });

  it('lets a final answer on the last turn end the Exchange', async () => {
    const { agent } = scripted([endless, 'Done.'], { tools: [spyTool('a')], maxTurns: 2 });
    expect((await agent.run('Go')).stopReason).toBe('end_turn');
  });

  it('charges nothing for a retry or a continuation', async () => {
    const script = [
      { status: 529 },
      { content: 'One, ', stop: 'max_tokens' },
      { content: 'two, ', stop: 'pause_turn' },
      'three.',
    ];
    const result = await scripted(script, { maxTurns: 1 }).agent.run('Count');
    expect(result).toMatchObject({ stopReason: 'end_turn', turns: 1, text: 'One, two, three.' });
  });

  it('can be lifted for one Exchange with 0', async () => {
    const { agent } = scripted([endless, endless, 'Done.'], { tools: [spyTool('a')], maxTurns: 1 });
    expect((await agent.run('Go', { maxTurns: 0 })).turns).toBe(3);
  });
});

describe('input of another kind', () => {
  it('opens with a system turn, and reaches the model labelled, in the user role', async () => {
    const { agent, api } = scripted(['Noted.'], { system: 'Be brief.' });
    const exchange = agent.start('The build failed.', { kind: 'notification' });
    expect((await next(exchange, 'turn_start')).actor).toBe('system');
    expect((await exchange.result).kind).toBe('notification');
    const [{ role, content }] = api.requests[0].messages;
    expect([role, content[0].text, content[1].text]).toEqual([
      'user',
      expect.stringContaining('notification'),
      'The build failed.',
    ]);
  });
});

describe('prompt caching', () => {
  const marks = (request) => JSON.stringify(request).split('"cache_control"').length - 1;
  const marked = (text) => [{ type: 'text', text, cache_control: { type: 'ephemeral' } }];

  it('marks the system prompt and the end by default, and sends no thinking or tool_choice', async () => {
    const { agent, api } = scripted(['Hi'], { system: 'Be brief.' });
    await agent.run('Hi');
    expect(api.requests[0]).toEqual({
      model: 'claude-sonnet-5-6',
      max_tokens: 16_000,
      stream: true,
      system: marked('Be brief.'),
      messages: [{ role: 'user', content: 'Hi' }],
      cache_control: { type: 'ephemeral' },
    });
  });

  it('marks nothing when it is off', async () => {
    const { agent, api } = scripted(['Hi'], { system: 'Be brief.', cache: false });
    await agent.run('Hi');
    expect(marks(api.requests[0])).toBe(0);
  });

  it('stays within four marks however many the host adds', async () => {
    const { agent, api } = scripted(() => 'Hi', { system: marked('Be brief.') });
    let messages = [];
    for (let round = 0; round < 6; round++) ({ messages } = await agent.run(marked('Hi'), { messages }));
    expect(api.requests.map(marks)).toEqual([2, 3, 4, 4, 4, 4]);
  });
});

describe('the promise', () => {
  it('rejects with the full result and the original error', async () => {
    const { agent } = scripted([[call('a')], { status: 403, message: 'No access' }], { tools: [spyTool('a')] });
    const error = await agent.run('Go').catch((thrown) => thrown);
    expect(error).toBeInstanceOf(ExchangeError);
    expect(error.result).toMatchObject({
      stopReason: 'error',
      toolCalls: 1,
      error: { code: 'permission_error', status: 403 },
    });
    expect(error.cause.name).toBe('PermissionDeniedError');
  });

  it('does not blame a failure that a retry got past', async () => {
    const { agent } = scripted([{ status: 529 }, { content: 'Hi', stop: 'odd' }]);
    await expect(agent.run('Go')).rejects.toMatchObject({ code: 'unknown_stop_reason', cause: undefined });
  });

  it('is no unhandled rejection when nobody awaits it', async () => {
    const onRejection = vi.fn();
    process.once('unhandledRejection', onRejection);
    onTestFinished(() => process.off('unhandledRejection', onRejection));
    await next(scripted([{ status: 403 }]).agent.start('Go'), 'exchange_end');
    await tick();
    expect(onRejection).not.toHaveBeenCalled();
  });

  it('settles when the host stops the actor', async () => {
    const hold = gate();
    const { agent } = scripted([[hold]]);
    const [early, late] = [agent.start('Go'), agent.start('Go')];
    early.actor.start().stop();
    await hold.reached;
    late.actor.stop();
    expect([(await early.result).stopReason, (await late.result).stopReason]).toEqual(['aborted', 'aborted']);
  });
});

describe('listeners', () => {
  it('are reported when they throw, and change nothing', async () => {
    const reported = vi.spyOn(console, 'error').mockImplementation(() => {});
    onTestFinished(() => reported.mockRestore());
    const fail = () => {
      throw new Error('Oops');
    };
    const exchange = scripted([[call('a')], 'Done.'], { tools: [spyTool('a')], inspect: fail }).agent.start('Go');
    exchange.on('*', fail);
    exchange.on('*', async () => fail());
    const events = collect(exchange);
    expect((await exchange.result).text).toBe('Done.');
    expect(events.at(-1).type).toBe('exchange_end');
    expect(reported.mock.calls.length).toBeGreaterThan(events.length * 2);
  });

  it('cannot change what a tool gets or what the history holds', async () => {
    const a = spyTool('a', { run: (input) => input.list.push('tool') });
    const exchange = scripted([[{ tool: 'a', input: { list: [] } }], 'Done.'], { tools: [a] }).agent.start('Go');
    exchange.on('tool_call', ({ input }) => input.list.push('listener'));
    const { messages } = await exchange.result;
    expect([a.runs[0].input.list, messages[1].content[0].input.list]).toEqual([['tool'], []]);
  });

  it('leave one listener on a shared signal while Exchanges run, and none after', async () => {
    const release = deferred();
    const { signal } = new AbortController();
    const script = ({ messages }) =>
      messages.length < 100 ? Array(20).fill({ tool: 'a', input: { n: messages.length } }) : 'Done.';
    const { agent } = scripted(script, {
      tools: [spyTool('a', { run: (_, options) => options.signal && release.promise })],
    });
    const results = Array.from({ length: 12 }, (_, index) => agent.run('Go', { signal, maxTurns: index ? 1 : 50 }));
    await tick();
    expect(getEventListeners(signal, 'abort')).toHaveLength(1);
    release.resolve('ok');
    expect((await settled(Promise.all(results)))[0].turns).toBe(50);
    expect(getEventListeners(signal, 'abort')).toHaveLength(0);
  });
});

import { createView, memoryStore, toolResult } from 'turnchart';
import { gate } from 'turnchart/testing';
import { describe, expect, it } from 'vitest';
import * as z from 'zod';
import { collect, deferred, next, resultsIn, scripted, settled, spyTool } from '../support/agent.ts';

describe("a result's data", () => {
  it.each([true, false])('reaches the host everywhere, and the model nowhere (early: %s)', async (readOnly) => {
    const chart = spyTool('chart', {
      readOnly,
      run: () => toolResult({ content: 'Shown.', data: { at: new Date(0), secret: 42 } }),
    });
    const data = { at: '1970-01-01T00:00:00.000Z', secret: 42 };
    const seen = [];
    const stopWhen = ({ lastCalls }) => void seen.push(lastCalls.map((call) => call.data));
    const hold = gate();
    const script = [[{ tool: 'chart' }, { text: ['And', ...(readOnly ? [hold] : [])] }, { tool: 'plain' }], 'Done.'];
    const { agent, api } = scripted(script, { tools: [chart, spyTool('plain')], stopWhen, store: memoryStore() });
    const exchange = agent.start('Go', { conversationId: 'c' });
    const view = createView(exchange.actor);
    expect((await next(exchange, 'tool_end')).data).toEqual(data);
    hold.open();
    await exchange.result;
    for (const { transcript } of [view.getSnapshot(), await agent.load('c')])
      expect(transcript.find(({ name }) => name === 'chart')).toMatchObject({ content: 'Shown.', data });
    expect(seen).toEqual([[data, undefined]]);
    expect(JSON.stringify(api.requests)).not.toContain('secret');
  });

  it('is not sent from inside another value either', async () => {
    const tools = [spyTool('list', { run: () => [toolResult({ content: 'Shown.', data: 'secret' })] })];
    const { messages } = await scripted([[{ tool: 'list' }], 'Done.'], { tools }).agent.run('Go');
    expect(resultsIn(messages)[0].content).toMatch(/cannot be sent: toolResult\(…\) must be the whole/);
  });

  it('can be changed by afterToolCall, and fails the call plainly if it is not JSON', async () => {
    const loop = {};
    loop.self = loop;
    const tools = [{ key: 'k' }, loop].map((data, n) =>
      spyTool(`t${n}`, { run: () => toolResult({ content: 'Ok', data }) }),
    );
    const hooks = { afterToolCall: ({ data }) => data && { data: { key: '***' } } };
    const exchange = scripted([[{ tool: 't0' }, { tool: 't1' }], 'Done.'], { tools, hooks }).agent.start('Go');
    const events = collect(exchange);
    await exchange.result;
    expect(events.filter(({ type }) => type === 'tool_end')).toMatchObject([
      { content: 'Ok', data: { key: '***' } },
      { isError: true, content: expect.stringMatching(/ran, but its result cannot be sent/) },
    ]);
  });
});

describe('a sub-agent', () => {
  const endless = (options = {}) =>
    scripted(() => [{ tool: 'dig', input: { n: Math.random() } }], { tools: [spyTool('dig')], ...options });
  const above = (tool, options) =>
    scripted([[{ tool: 'helper', input: { prompt: 'Dig' } }], 'Done.'], { tools: [tool], ...options });
  const asHelper = ({ agent }) => agent.asTool({ name: 'helper', description: 'Helps' });

  it('takes typed input, on another client too', async () => {
    const { agent, api } = scripted([
      [
        { tool: 'say', input: { n: 'x' } },
        { tool: 'say', input: {} },
      ],
      'Trois',
      'Done.',
    ]);
    const stale = { ...api.client, beta: api.client.beta };
    const input = z.object({ n: z.number().default(3) });
    const say = agent
      .with({ client: stale })
      .asTool({ name: 'say', description: 'Says', input, prompt: ({ n }) => `Say ${n}` });
    const { messages } = await agent
      .with({ client: stale, tools: [say] })
      .with({ client: api.client })
      .run('Go');
    expect(api.requests[1].messages).toEqual([{ role: 'user', content: 'Say 3' }]);
    expect(resultsIn(messages)).toMatchObject([{ is_error: true }, { content: 'Trois' }]);
    expect(() => agent.asTool({ name: 'say', description: '', input })).toThrow(/`input` and `prompt` together/);
  });

  it('is bounded by a stopWhen at any height, which sees its usage and not its calls', async () => {
    const inner = endless();
    const middle = above(asHelper(inner));
    const seen = [];
    const stopWhen = (progress) => seen.push(progress) === 3;
    const result = await above(asHelper(middle), { stopWhen }).agent.run('Go');
    expect(result.stopReason).toBe('stop_condition');
    expect([inner.api.requests.length, middle.api.requests.length]).toEqual([3, 1]);
    expect(seen.map(({ turns, usage, lastCalls }) => [turns, usage.outputTokens, lastCalls])).toEqual(
      [15, 20, 25].map((n) => [1, n, []]),
    );
  });

  it('ends the turn once it is over budget: running calls finish, and the others neither wait nor start', async () => {
    const work = deferred();
    const [slow, gated, pay] = [
      spyTool('slow', { run: () => work.promise }),
      spyTool('gated', { needsApproval: true }),
      spyTool('pay', { exclusive: true }),
    ];
    const calls = [{ tool: 'helper', input: { prompt: 'Dig' } }, { tool: 'slow' }, { tool: 'gated' }, { tool: 'pay' }];
    const exchange = scripted([calls], {
      tools: [asHelper(endless()), slow, gated, pay],
      stopWhen: () => true,
    }).agent.start('Go');
    await next(exchange, 'tool_end', ({ name }) => name === 'helper');
    work.resolve('Slow.');
    const { stopReason, messages } = await exchange.result;
    expect([stopReason, gated.runs, pay.runs]).toEqual(['stop_condition', [], []]);
    expect(resultsIn(messages).map(({ content }) => content.slice(0, 20))).toEqual([
      'The sub-agent stoppe',
      'Slow.',
      'The call was not run',
      'The call was not run',
    ]);
  });

  it("fails its parent if the parent's stopWhen throws", async () => {
    const inner = endless();
    const { agent } = above(asHelper(inner), { stopWhen: () => Promise.reject(new Error('No.')) });
    expect((await settled(agent.run('Go'))).error).toEqual({ code: 'hook_error', message: 'stopWhen threw: No.' });
    expect(inner.api.requests).toHaveLength(1);
  });
});

describe('what the API does by itself', () => {
  const tools = [{ type: 'web_search_20250305', name: 'web_search' }];
  const search = {
    serverTool: 'web_search',
    id: 'srvtoolu_1',
    input: { query: 'hats' },
    result: [{ url: 'https://example.com', title: 'Hats' }],
  };
  const citation = {
    type: 'web_search_result_location',
    url: 'https://example.com',
    title: 'Hats',
    cited_text: 'Hats!',
    encrypted_index: 'e',
  };
  const usage = { cache_creation: { ephemeral_5m_input_tokens: 1, ephemeral_1h_input_tokens: 2 } };

  it('is told as it happens, and shown alike live, from the store and from messages', async () => {
    const hold = gate();
    const reply = { content: [search, hold, { text: 'Hats.', citations: [citation] }], usage };
    const { agent } = scripted([[search, { fault: 'cut' }], reply, 'Yes.'], { tools, store: memoryStore() });
    const exchange = agent.start('Go', { conversationId: 'c' });
    const view = createView(exchange.actor);
    await next(exchange, 'retry');
    await next(exchange, 'server_tool_result');
    hold.open();
    const { messages, llmCalls } = await exchange.result;
    const later = agent.with({ store: undefined }).start('Sure?', { messages });
    await later.result;
    for (const { transcript } of [view.getSnapshot(), await agent.load('c'), createView(later.actor).getSnapshot()]) {
      const of = (type) => transcript.filter((entry) => entry.type === type);
      expect(of('server_tool_call')).toMatchObject([
        { toolCallId: 'srvtoolu_1', name: 'web_search', input: search.input },
      ]);
      expect(of('server_tool_result')).toMatchObject([
        { toolCallId: 'srvtoolu_1', isError: false, content: search.result },
      ]);
      expect(of('reply')[0].citations).toEqual([citation]);
    }
    expect(llmCalls[1].rawUsage).toMatchObject({
      ...usage,
      output_tokens: 5,
      server_tool_use: { web_search_requests: 1 },
    });
  });
});

import { defineTool } from 'turnchart';
import { describe, expect, it } from 'vitest';
import * as z from 'zod';
import {
  collect,
  expectContinuable,
  never,
  next,
  resultsIn,
  scripted,
  settled,
  spyTool,
  tick,
} from '../support/agent.ts';

function setUp(calls = [{ tool: 'pay', id: 'p' }], options = {}) {
  const [pay, look] = [spyTool('pay', { needsApproval: true }), spyTool('look')];
  return { pay, look, ...scripted([calls, 'Done.'], { tools: [pay, look], ...options }) };
}

describe('approval', () => {
  it('is a state in which nothing runs, and holds up no sibling even with one slot', async () => {
    const { agent, pay, look } = setUp([{ tool: 'pay', id: 'p' }, { tool: 'look' }], { maxConcurrentTools: 1 });
    const exchange = agent.start('Go');
    await next(exchange, 'tool_end');
    expect(exchange.actor.getSnapshot().value).toEqual({ running: { toolTurn: 'awaitingApproval' } });
    expect([pay.runs.length, look.runs.length]).toEqual([0, 1]);
    expect(
      await Promise.all([exchange.approve('other'), exchange.approve('p'), exchange.deny('p'), exchange.approve('p')]),
    ).toEqual([false, true, false, false]);
    await exchange.result;
    expect(pay.runs).toHaveLength(1);
  });

  it('tells the model the reason for a denial', async () => {
    const { agent, pay } = setUp();
    const exchange = agent.start('Go');
    exchange.on('approval_request', ({ toolCallId }) => exchange.deny(toolCallId, 'Too much.'));
    expect(resultsIn((await exchange.result).messages)).toMatchObject([
      { is_error: true, content: expect.stringContaining('Too much.') },
    ]);
    expect(pay.runs).toEqual([]);
  });

  it('does not count when it comes before its request', async () => {
    const { agent, pay } = setUp();
    const exchange = agent.start('Go');
    exchange.approve('p');
    await next(exchange, 'approval_request');
    await tick();
    exchange.abort();
    expect(pay.runs).toEqual([]);
  });

  it('shows the input that will run, after the hook and the schema', async () => {
    const input = z.object({ dollars: z.number().transform((n) => n * 100), currency: z.string().default('USD') });
    const pay = defineTool({
      name: 'pay',
      description: 'Pays',
      input,
      needsApproval: ({ dollars }) => dollars > 100,
      run: (parsed) => parsed,
    });
    const hooks = { beforeToolCall: ({ input }) => ({ input: { dollars: input.dollars + 1 } }) };
    const asked = [];
    const { agent } = scripted([[0, 5].map((dollars) => ({ tool: 'pay', input: { dollars } })), 'Done.'], {
      tools: [pay],
      hooks,
    });
    const { messages } = await agent.run('Go', { onApproval: ({ input }) => asked.push(input) > 0 });
    expect(asked).toEqual([{ dollars: 600, currency: 'USD' }]);
    expect(JSON.parse(resultsIn(messages)[1].content)).toEqual(asked[0]);
  });

  it('shows what the model wrote when the parsed input is no JSON', async () => {
    const input = z.object({ data: z.string().transform((text) => Buffer.from(text)) });
    const tools = [
      defineTool({ name: 'save', description: 'Saves', input, needsApproval: true, run: ({ data }) => data.length }),
    ];
    const { agent } = scripted([[{ tool: 'save', input: { data: 'abc' } }], 'Done.'], { tools });
    const { messages } = await agent.run('Go', { onApproval: ({ input }) => input.data === 'abc' });
    expect(resultsIn(messages)[0].content).toBe('3');
  });

  it('asks onApproval about one call at a time', async () => {
    const log = [];
    const onApproval = async ({ toolCallId }) => {
      log.push(`ask ${toolCallId}`);
      await tick();
      log.push('answer');
      return toolCallId === 'a' || { approved: false, reason: 'Once is enough.' };
    };
    const { agent, pay } = setUp(['a', 'b'].map((id) => ({ tool: 'pay', id })));
    await agent.run('Go', { onApproval });
    expect([log, pay.runs.length]).toEqual([['ask a', 'answer', 'ask b', 'answer'], 1]);
  });

  it("suspends with the pending requests under 'suspend'", async () => {
    const { agent, api } = setUp();
    const result = await agent.run('Go', { onApproval: 'suspend' });
    expect(result).toMatchObject({
      stopReason: 'suspended',
      pendingApprovals: [{ toolCallId: 'p', name: 'pay', input: {} }],
    });
    await expectContinuable(result.messages, api);
  });
});

describe('approval fails closed', () => {
  it.each([
    ['throws', () => Promise.reject(new Error('Down')), 'error'],
    ['returns nothing', () => {}, 'end_turn'],
    ['returns a string', () => 'no', 'end_turn'],
    ['returns a vague object', () => ({ approved: 'yes' }), 'error'],
  ])('when the approver %s', async (_, onApproval, stopReason) => {
    const { agent, pay } = setUp();
    expect((await settled(agent.run('Go', { onApproval }))).stopReason).toBe(stopReason);
    expect(pay.runs).toEqual([]);
  });

  it('when the approver never answers', async () => {
    const { agent, pay } = setUp();
    const signals = [];
    const exchange = agent.start('Go', { onApproval: (_, { signal }) => signals.push(signal) && never() });
    const events = collect(exchange);
    while (signals.length === 0) await tick();
    exchange.abort();
    await exchange.result;
    expect([pay.runs, signals[0].aborted]).toEqual([[], true]);
    expect(events.find(({ type }) => type === 'approval_resolved').approved).toBe(false);
  });

  it('when run() has nobody to ask, naming the tool and the mend', async () => {
    const { agent, pay } = setUp();
    await expect(agent.run('Go')).rejects.toThrow(/"pay" needs approval.*onApproval/);
    expect(pay.runs).toEqual([]);
  });

  it('when the predicate throws', async () => {
    const pay = spyTool('pay', { needsApproval: () => Promise.reject(new Error('Down')) });
    await expect(scripted([[{ tool: 'pay' }]], { tools: [pay] }).agent.run('Go')).rejects.toThrow(/Down/);
    expect(pay.runs).toEqual([]);
  });

  it('when a hook says allow', async () => {
    const { agent } = setUp(undefined, { hooks: { beforeToolCall: () => ({ action: 'allow' }) } });
    await expect(agent.run('Go')).rejects.toThrow(/needs approval/);
  });
});

import { defineTool, memoryStore } from 'turnchart';
import { describe, expect, it } from 'vitest';
import * as z from 'zod';
import { collect, expectContinuable, never, resultsIn, scripted, settled, spyTool, tick } from '../support/agent.ts';

describe('beforeToolCall', () => {
  const echo = defineTool({
    name: 'echo',
    description: 'Echoes',
    input: z.object({ n: z.number() }),
    run: ({ n }) => `ran ${n}`,
  });

  it.each([
    [undefined, 'ran 1'],
    [{ action: 'allow' }, 'ran 1'],
    [{ input: { n: 2 } }, 'ran 2'],
    [{ input: { n: 'two' } }, 'Invalid input'],
    [{ action: 'deny', reason: 'Not today.' }, 'Not today.'],
    [{ action: 'ask' }, 'denied'],
  ])('can return %j, and the history keeps what the model wrote', async (verdict, content) => {
    const { agent } = scripted([[{ tool: 'echo', input: { n: 1 } }], 'Done.'], {
      tools: [echo],
      hooks: { beforeToolCall: () => verdict },
    });
    const { messages } = await agent.run('Go', { onApproval: () => false });
    expect([resultsIn(messages)[0].content, messages[1].content[0].input]).toEqual([
      expect.stringContaining(content),
      { n: 1 },
    ]);
  });

  it.each([false, 'deny', { deny: true }])('stops the Exchange on the unclear answer %j', async (verdict) => {
    const a = spyTool('a');
    await expect(
      scripted([[{ tool: 'a' }]], { tools: [a], hooks: { beforeToolCall: () => verdict } }).agent.run('Go'),
    ).rejects.toThrow(/beforeToolCall returned/);
    expect(a.runs).toEqual([]);
  });

  it('leaves nothing running when it throws beside a running call', async () => {
    const cause = new Error('Down');
    const beforeToolCall = async ({ name }) => {
      if (name === 'a') return;
      await tick();
      throw cause;
    };
    const tools = [spyTool('a', { run: never }), spyTool('b')];
    const { agent, api } = scripted([[{ tool: 'a' }, { tool: 'b' }]], { tools, hooks: { beforeToolCall } });
    const error = await agent.run('Go').catch((thrown) => thrown);
    expect([error.code, error.cause, tools[0].runs[0].signal.aborted, tools[1].runs]).toEqual([
      'hook_error',
      cause,
      true,
      [],
    ]);
    await expectContinuable(error.result.messages, api);
  });
});

describe('afterToolCall', () => {
  const leaky = () => [
    spyTool('a', { run: () => 'key=SECRET' }),
    spyTool('b', { run: () => Promise.reject(new Error('bad SECRET')) }),
  ];

  async function everythingSeen(afterToolCall) {
    const store = memoryStore();
    const { agent, api } = scripted([[{ tool: 'a' }, { tool: 'b' }], 'Done.'], {
      tools: leaky(),
      hooks: { afterToolCall },
      store,
    });
    const exchange = agent.start('Go', { conversationId: 'c' });
    const events = collect(exchange);
    const result = await settled(exchange.result);
    return { result, text: JSON.stringify([events, api.requests, await store.load('c')]) };
  }

  it('changes results and errors before anyone sees them', async () => {
    const { result, text } = await everythingSeen(({ content }) => ({ content: content.replace('SECRET', '…') }));
    expect(resultsIn(result.messages)).toMatchObject([{ content: 'key=…' }, { content: 'bad …', is_error: true }]);
    expect(text).not.toContain('SECRET');
  });

  it('withholds the result when it throws', async () => {
    const { result, text } = await everythingSeen(() => Promise.reject(new Error('Down')));
    expect(result.stopReason).toBe('error');
    expect(text).not.toContain('SECRET');
  });
});

it('lets hooks, approvers and decisions spread what they were given', async () => {
  const hooks = {
    beforeToolCall: (call) => ({ ...call, input: { n: 2 } }),
    afterToolCall: (result) => ({ ...result, content: null }),
  };
  const a = spyTool('a', { needsApproval: true });
  const { agent } = scripted(({ messages }) => (messages.length > 1 ? 'Done.' : [{ tool: 'a' }]), {
    tools: [a],
    hooks,
    store: memoryStore(),
  });
  const approve = (request) => ({ ...request, approved: true });
  expect(resultsIn((await agent.run('Go', { onApproval: approve })).messages)[0].content).toBe('null');
  const { conversationId, pendingApprovals } = await agent.run('Go');
  await agent.resume(conversationId, { decisions: pendingApprovals.map(approve) }).result;
  expect(a.runs.map(({ input }) => input)).toEqual([{ n: 2 }, { n: 2 }]);
});

describe('beforeFinish', () => {
  it('sends the model back with feedback', async () => {
    const beforeFinish = (answer) => (answer.text === 'Draft' ? { ...answer, feedback: 'Run the tests.' } : undefined);
    const { agent, api } = scripted(['Draft', 'Final'], { hooks: { beforeFinish } });
    expect(await agent.run('Go')).toMatchObject({ stopReason: 'end_turn', text: 'Final', turns: 2 });
    expect(api.requests[1].messages.at(-1).content).toContain('Run the tests.');
  });

  it.each([
    [0, 'no_progress', 4],
    [2, 'max_turns', 2],
  ])('with maxTurns %i and endless feedback stops with %s', async (maxTurns, stopReason, turns) => {
    const { agent } = scripted(() => 'Draft', { maxTurns, hooks: { beforeFinish: () => ({ feedback: 'Again.' }) } });
    expect(await agent.run('Go')).toMatchObject({ stopReason, turns, text: 'Draft' });
  });

  it.each([{ hooks: { beforeFinish: () => Promise.reject('Down') } }, { stopWhen: () => Promise.reject('Down') }])(
    'stops with error when it or stopWhen throws',
    async (options) => {
      await expect(
        scripted([[{ tool: 'a' }], 'Done.'], { tools: [spyTool('a')], ...options }).agent.run('Go'),
      ).rejects.toThrow(/threw: Down/);
    },
  );
});

describe('output', () => {
  const output = z.object({ score: z.number().max(5) });

  it('is asked for beside tools, and parsed at the end', async () => {
    const { agent, api } = scripted([['Checking.', { tool: 'a' }], '{"score":4}'], { output, tools: [spyTool('a')] });
    expect((await agent.run('Rate it')).output).toEqual({ score: 4 });
    expect(api.requests[0].output_config.format).toMatchObject({
      type: 'json_schema',
      schema: { additionalProperties: false },
    });
  });

  it.each(['{"score":9}', 'Nine'])('gets one chance to mend %s', async (wrong) => {
    expect((await scripted([wrong, '{"score":4}'], { output }).agent.run('Rate it')).output).toEqual({ score: 4 });
    expect((await settled(scripted([wrong, wrong], { output }).agent.run('Rate it'))).error.code).toBe(
      'invalid_output',
    );
  });

  it.each(['4}', '{"score":4}'])('survives a cut, whether the model goes on or starts again: %s', async (rest) => {
    const { agent } = scripted([{ content: '{"score":', stop: 'max_tokens' }, rest], { output });
    expect((await agent.run('Rate it')).output).toEqual({ score: 4 });
  });

  it('is absent unless the stop reason is end_turn', async () => {
    expect(
      await scripted([{ content: '{"score":4}', stop: 'refusal' }], { output }).agent.run('Rate it'),
    ).not.toHaveProperty('output');
  });
});

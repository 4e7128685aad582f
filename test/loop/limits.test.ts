import { describe, expect, it } from 'vitest';
import { expectContinuable, scripted, spyTool } from '../support/agent.ts';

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

  it('forgets failures after a clean turn, and never minds a repeated success', async () => {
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

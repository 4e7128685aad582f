import { describe, expect, it } from 'vitest';
import { expectContinuable, next, scripted, spyTool } from '../support/agent.ts';

const options = () => ({ tools: [spyTool('a')], compaction: { atTokens: 1000 } });
const big = { content: [{ thinking: 'Hmm.' }, { tool: 'a' }], usage: { input_tokens: 5000 } };
const small = [{ thinking: 'Hmm.' }, { tool: 'a' }];
const tooLong = { status: 400, message: 'prompt is too long' };
const kinds = ({ requests }) => requests.map(({ compaction }) => (compaction ? 'summary' : 'reply')).join(' ');
const shape = ({ messages }) => messages.map(({ content }) => content[0].type ?? 'text');

describe('compaction', () => {
  it('replaces the history before the next call, and costs no turn', async () => {
    const { agent, api } = scripted([big, 'So far.', 'Done.'], options());
    const exchange = agent.start('Go');
    expect((await next(exchange, 'compaction')).replaced).toBe(3);
    const result = await exchange.result;
    expect([kinds(api), shape(api.requests[2])]).toEqual(['reply summary reply', ['compaction', 'text']]);
    expect([result.turns, result.llmCalls.length, result.text]).toEqual([2, 3, 'Done.']);
    await expectContinuable(result.messages, api);
  });

  it("sizes up a host's history, and keeps the new prompt word for word", async () => {
    const messages = [
      { role: 'user', content: 'x'.repeat(8000) },
      { role: 'assistant', content: 'Read.' },
    ];
    const { agent, api } = scripted(['So far.', 'Done.'], options());
    await agent.run('What next?', { messages });
    expect(api.requests[1].messages).toMatchObject([{ content: [{ type: 'compaction' }] }, { content: 'What next?' }]);
  });

  it('goes by the last iteration, not by a total that server tools inflated', async () => {
    const usage = { input_tokens: 400_000, iterations: [{ type: 'message', input_tokens: 300, output_tokens: 5 }] };
    const { agent, api } = scripted([{ ...big, usage }, 'Done.'], options());
    await agent.run('Go');
    expect(kinds(api)).toBe('reply reply');
  });

  it('happens once between successful calls, however little it frees', async () => {
    const { agent, api } = scripted(({ compaction }) => (compaction ? 'So far.' : big), { ...options(), maxTurns: 3 });
    await agent.run('Go');
    expect(kinds(api)).toBe('reply summary reply summary reply');
  });

  it.each([{ content: [] }, { status: 403 }])('keeps the history and goes on when it gives %j', async (failure) => {
    const { agent, api } = scripted([big, failure, 'Done.'], options());
    expect((await agent.run('Go')).text).toBe('Done.');
    expect(api.requests[2].messages).toHaveLength(3);
  });

  it('rescues an overflow by summarising the part that is known to fit, and splits no pair', async () => {
    const { agent, api } = scripted([small, small, tooLong, 'So far.', 'Done.'], options());
    expect((await agent.run('Go')).text).toBe('Done.');
    expect([api.requests[3].messages.length, shape(api.requests[4])]).toEqual([
      3,
      ['compaction', 'tool_use', 'tool_result'],
    ]);
  });

  it('does not part a server call from a result that came in a later reply', async () => {
    const search = { type: 'server_tool_use', id: 's', name: 'web_search', input: {} };
    const found = { type: 'web_search_tool_result', tool_use_id: 's', content: [] };
    const script = [small, [{ tool: 'a' }, search], [found, { tool: 'a' }], tooLong, 'So far.', 'Done.'];
    const { agent, api } = scripted(script, options());
    expect((await agent.run('Go')).text).toBe('Done.');
    expect(api.requests[4].messages).toHaveLength(3);
  });

  it('stops with context_overflow when the summary does not help', async () => {
    const { agent, api } = scripted(({ compaction }) => (compaction ? 'So far.' : tooLong), options());
    expect([(await agent.run('Go')).stopReason, kinds(api)]).toEqual(['context_overflow', 'reply summary reply']);
  });
});

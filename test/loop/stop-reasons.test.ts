import { describe, expect, it } from 'vitest';
import { collect, expectContinuable, next, resultsIn, scripted, settled, spyTool } from '../support/agent.ts';

const search = (id) => ({ type: 'server_tool_use', id, name: 'web_search', input: {} });
const found = (id) => ({ type: 'web_search_tool_result', tool_use_id: id, content: [] });

/** Runs a script whose calls of tool `a` must never run, and checks that the history can be continued. */
async function runWithoutTools(script, options = {}) {
  const a = spyTool('a');
  const { agent, api } = scripted(script, { tools: [a], ...options });
  const exchange = agent.start('Go');
  const events = collect(exchange);
  const result = await settled(exchange.result);
  expect(a.runs).toEqual([]);
  await expectContinuable(result.messages, api);
  return { ...result, events, requests: api.requests };
}

describe('pause_turn', () => {
  it('is sent again unchanged, within one turn', async () => {
    const { requests, turns, text } = await runWithoutTools([
      { content: [search('s')], stop: 'pause_turn' },
      [found('s'), 'Found.'],
    ]);
    expect([requests[1].messages.at(-1), turns, text]).toEqual([
      { role: 'assistant', content: [search('s')] },
      1,
      'Found.',
    ]);
  });

  it('is continued ten times at most', async () => {
    const pause = (_, n) => ({ content: [...(n ? [found(`s${n - 1}`)] : []), search(`s${n}`)], stop: 'pause_turn' });
    const { requests, stopReason } = await runWithoutTools(pause);
    expect([requests.length, stopReason]).toEqual([11, 'no_progress']);
  });
});

describe('max_tokens', () => {
  const cut = (...content) => ({ content, stop: 'max_tokens' });

  it('in text is continued once, through a system turn', async () => {
    const { text, events, stopReason } = await runWithoutTools([cut('One, '), 'two.']);
    expect([text, stopReason]).toEqual(['One, two.', 'end_turn']);
    expect(events.filter(({ type }) => type === 'turn_start').map(({ actor }) => actor)).toEqual([
      'user',
      'assistant',
      'system',
      'assistant',
    ]);
  });

  it.each([
    ['text', cut('More')],
    ['thinking', cut({ thinking: 'Hmm' })],
    ['half an input', cut({ tool: 'a', rawInput: '{"path":"a' })],
    ['an input that looks whole', cut({ tool: 'a' })],
    ['an incomplete block', cut({ tool: 'a', incomplete: true })],
    ['a server call', (_, n) => cut(search(`s${n}`))],
  ])('in %s runs no tool, and stops the second time', async (_, reply) => {
    const { stopReason, requests } = await runWithoutTools([reply, reply]);
    expect([stopReason, requests.length]).toEqual(['max_tokens', 2]);
  });
});

describe('the other stop reasons', () => {
  it('refusal discards the output and gives the details', async () => {
    const stopDetails = { type: 'refusal', category: 'cyber' };
    const result = await runWithoutTools([{ content: ['Sure', { tool: 'a' }], stop: 'refusal', stopDetails }]);
    expect(result).toMatchObject({ stopReason: 'refusal', text: '', stopDetails, messages: [{ role: 'user' }] });
    expect(result.events.find(({ type }) => type === 'llm_call_end').discarded).toBe(true);
  });

  it('stop_sequence finishes, even beside a call, whose input it may have cut', async () => {
    expect(await runWithoutTools([{ content: ['Done.', { tool: 'a' }], stop: 'stop_sequence' }])).toMatchObject({
      stopReason: 'end_turn',
      text: 'Done.',
    });
  });

  it.each(['something_new', null])('%s is an error that names it', async (stop) => {
    const { error } = await runWithoutTools([{ content: ['Hi', { tool: 'a' }], stop }]);
    expect(error).toEqual({ code: 'unknown_stop_reason', message: expect.stringContaining(String(stop)) });
  });

  it.each([
    { content: 'So far', stop: 'model_context_window_exceeded' },
    { status: 400, message: 'prompt is too long' },
  ])('an overflow stops with context_overflow: %j', async (reply) => {
    expect(await runWithoutTools([reply])).toMatchObject({ stopReason: 'context_overflow', text: reply.content ?? '' });
  });

  it('compaction that the API began by itself is appended and sent again', async () => {
    const summary = { type: 'compaction', content: 'So far.' };
    const { requests } = await runWithoutTools([{ content: [summary], stop: 'compaction' }, 'Done.']);
    expect(requests[1].messages.at(-1).content).toMatchObject([summary]);
  });
});

describe('empty output', () => {
  it.each([[[]], [['']], [[' ', '\n']], [[{ thinking: 'Hmm.' }]]])(
    'is not sent back, and gets one nudge: %j',
    async (reply) => {
      const { requests, stopReason, text } = await runWithoutTools([reply, reply]);
      expect([stopReason, text, requests[1].messages.map(({ role }) => role)]).toEqual([
        'end_turn',
        '',
        ['user', 'user'],
      ]);
    },
  );

  it('leaves the text that came before it in the result', async () => {
    const { agent } = scripted([['It is 4.', { tool: 'a' }], [], []], { tools: [spyTool('a')] });
    expect((await agent.run('Go')).text).toBe('It is 4.');
  });

  it('is dropped beside a call, while white space and unknown blocks stay', async () => {
    const { agent, api } = scripted([['', '\n\n', { type: 'future', x: 1 }, { tool: 'a' }], 'Done.'], {
      tools: [spyTool('a')],
    });
    await agent.run('Go');
    expect(api.requests[1].messages[1].content).toMatchObject([
      { text: '\n\n' },
      { type: 'future', x: 1 },
      { type: 'tool_use' },
    ]);
  });
});

describe('server and programmatic tools', () => {
  const code = { type: 'server_tool_use', id: 'code', name: 'code_execution', input: {} };
  const image = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA' } };
  const fromCode = { tool: 'a', caller: 'code' };

  it('get their definitions passed through', async () => {
    const definition = { type: 'web_search_20250305', name: 'web_search' };
    expect((await runWithoutTools(['Hi'], { tools: [definition] })).requests[0].tools).toEqual([definition]);
  });

  it('get text results and their container back, and steering waits for them', async () => {
    const script = [
      { content: [code, fromCode], container: 'box' },
      [{ type: 'code_execution_tool_result', tool_use_id: 'code', content: {} }, 'Done.'],
      'Noted.',
    ];
    const { agent, api } = scripted(script, { tools: [spyTool('a', { run: () => [image] })] });
    const exchange = agent.start('Go');
    await next(exchange, 'tool_start');
    exchange.steer('And this');
    await exchange.result;
    expect(api.requests[1]).toMatchObject({
      container: 'box',
      messages: [{}, {}, { content: [{ content: '[image left out]' }] }],
    });
    expect(api.requests[2].messages.at(-1).content).toBe('And this');
  });

  it('are closed by a limit, and the calls that ran stay in the history', async () => {
    const { agent, api } = scripted([[code, fromCode], [fromCode], 'So far.'], {
      tools: [spyTool('a')],
      maxTurns: 2,
      wrapUp: true,
    });
    const { messages, text } = await agent.run('Go');
    expect([resultsIn(messages).length, text]).toEqual([2, 'So far.']);
    await expectContinuable(messages, api);
  });

  it('cost the later thinking when a limit closes one that an earlier reply left open', async () => {
    const script = [
      [{ thinking: 'One.' }, search('s'), { tool: 'a' }],
      [{ thinking: 'Two.' }, { tool: 'a' }],
    ];
    const { agent, api } = scripted(script, { tools: [spyTool('a')], maxTurns: 2 });
    await expectContinuable((await agent.run('Go')).messages, api);
  });

  it('keep a fallback block in place, without the thinking, narration and calls before it', async () => {
    const fallback = { type: 'fallback', from: { model: 'a' }, to: { model: 'b' } };
    const { messages, llmCalls } = await runWithoutTools([
      {
        content: [{ thinking: 'Hmm.' }, 'First', { type: 'connector_text' }, { tool: 'a' }, fallback, 'Second'],
        stop: 'end_turn',
      },
    ]);
    expect([messages[1].content.map(({ type }) => type), llmCalls[0].model]).toEqual([
      ['text', 'fallback', 'text'],
      'b',
    ]);
  });
});

import { describe, expect, it } from 'vitest';
import { resultsIn, scripted, spyTool } from '../support/agent.ts';
import { conversationWith, mentions, picture, say, windowOf } from '../support/strict-api.ts';

const WINDOW = 50_000;
const filler = (label, tokens) => `${label} ${'lorem ipsum '.repeat(tokens / 4)}`;
const reader = () => spyTool('read', { run: ({ label, tokens }) => filler(label, tokens) });
const read = (label, tokens) => ({ tool: 'read', input: { label, tokens } });
const compaction = { atTokens: 40_000 };
const sizeOf = (messages) => JSON.stringify(messages).length / 3;

describe.each([
  ['with counts', windowOf(WINDOW)],
  [
    'with max_tokens',
    windowOf(WINDOW, (n) => `input length and \`max_tokens\` exceed context limit: ${n} + 8000 > 58000`),
  ],
  ['without counts', windowOf(WINDOW, () => 'Input is too long for requested model.')],
])('an overflow that is reported %s', (_, window) => {
  it.each([{}, { compaction }, { isStored: false }, { thread: true }])(
    'stops at a paste, and keeps all else for the next prompt: %j',
    async (options) => {
      const { send, lastSeen } = conversationWith([window], options);
      await send('Remember 42');
      const pasted = await send([say('What is this?'), say(filler('PASTE', 60_000))]);
      expect(pasted).toMatchObject({ stopReason: 'context_overflow', text: '', reasons: ['too_long'] });
      expect(await send('Well?')).toMatchObject({ text: 'Fine.', requests: 1 });
      expect(['Remember 42', 'What is this?', 'PASTE'].map((words) => mentions(lastSeen(), words))).toEqual([
        true,
        true,
        false,
      ]);
    },
  );

  it('cuts a paste that an earlier history was left with', async () => {
    const messages = [
      { role: 'user', content: 'Remember 42' },
      { role: 'assistant', content: 'I will.' },
      { role: 'user', content: filler('PASTE', 400_000) },
    ];
    const { send, lastSeen } = conversationWith([window], { messages });
    expect([(await send('Well?')).text, mentions(lastSeen(), 'Remember 42')]).toEqual(['Fine.', true]);
  });

  it('cuts the largest results, and no more than it must', async () => {
    const answers = [[read('A', 30_000), read('B', 500), read('C', 30_000), read('D', 30_000)]];
    const { send, lastSeen, agent } = conversationWith([window], { tools: [reader()], answers });
    const { text, conversationId } = await send('Read them');
    const results = resultsIn(lastSeen()).map(({ content }) => content);
    expect([text, results.map((each) => each[0]).join(''), results[1]]).toEqual(['Fine.', 'ABCD', filler('B', 500)]);
    expect(sizeOf(lastSeen())).toBeGreaterThan(WINDOW / 2);
    expect(mentions((await agent.load(conversationId)).transcript, filler('A', 30_000))).toBe(true);
  });

  it('drops the oldest turns of a conversation that has simply grown', async () => {
    const { send, lastSeen } = conversationWith([window]);
    for (let turn = 1; turn <= 30; turn++) expect((await send(filler(`T${turn}.`, 4000))).text).toBe('Fine.');
    expect(['T1.', 'T25.'].map((label) => mentions(lastSeen(), label))).toEqual([false, true]);
  });

  it('keeps the task, and the newest result whole, through a long Exchange', async () => {
    const answers = Array.from({ length: 120 }, (_, step) => [{ thinking: 'Hmm.' }, read(`R${step}`, 3000)]);
    const { send, accepted } = conversationWith([window], { tools: [reader()], answers, maxTurns: 0 });
    expect((await send('The task')).text).toBe('Fine.');
    for (const [step, { history }] of accepted.slice(1).entries())
      expect([history[0].content, resultsIn(history).at(-1).content]).toEqual(['The task', filler(`R${step}`, 3000)]);
    expect(JSON.stringify(accepted.at(-1).history)).toMatch(/\d+ × read \(succeeded\)/);
  });
});

describe('with compaction', () => {
  const measured = (content, input_tokens) => ({ content, usage: { input_tokens } });

  it.each([10_000, 45_000])('a summary is preferred to a cut, when the context was measured at %i', async (tokens) => {
    const answers = [[read('A', 30_000)], measured([read('B', 30_000)], tokens)];
    const { send, lastSeen } = conversationWith([windowOf(WINDOW)], { tools: [reader()], answers, compaction });
    expect(await send('Read')).toMatchObject({ text: 'Fine.', reasons: [] });
    expect([lastSeen()[0].content[0].type, resultsIn(lastSeen())[0].content]).toEqual([
      'compaction',
      filler('B', 30_000),
    ]);
  });

  it('a prompt is kept word for word when only unanswered input comes before it', async () => {
    const messages = [{ role: 'user', content: filler('Notes', 30_000) }];
    const { send, lastSeen } = conversationWith([], { messages, compaction: { atTokens: 1000 } });
    await send('Go on');
    expect(lastSeen()).toMatchObject([{ content: [{ type: 'compaction' }] }, { content: 'Go on' }]);
  });

  it('results that no summary could make room for are cut at once', async () => {
    const answers = ['Hello.', [read('A', 30_000), read('B', 30_000)]];
    const { send } = conversationWith([windowOf(WINDOW)], { tools: [reader()], answers, compaction });
    await send('Hi');
    expect(await send('Read')).toMatchObject({ text: 'Fine.', reasons: ['too_long'], requests: 3 });
  });

  it('an imported history that is too long even to summarise is cut first', async () => {
    const messages = Array.from({ length: 40 }, (_, n) => ({
      role: n % 2 ? 'assistant' : 'user',
      content: filler(n, 4000),
    }));
    const { send } = conversationWith([windowOf(WINDOW)], { messages, compaction });
    expect((await send('Go on')).text).toBe('Fine.');
  });

  it('a summary of part of a history that ends in a reply is followed by a user message', async () => {
    const script = [
      [read('A', 4)],
      { content: [{ type: 'server_tool_use', id: 's', name: 'web_search', input: {} }], stop: 'pause_turn' },
      {
        content: [{ type: 'web_search_tool_result', tool_use_id: 's', content: [] }, 'So far'],
        stop: 'model_context_window_exceeded',
      },
      { status: 400, message: 'prompt is too long' },
      'A summary.',
      'Done.',
    ];
    const { agent, api } = scripted(script, { tools: [reader()], compaction });
    expect(await agent.run('Go')).toMatchObject({ stopReason: 'end_turn', text: expect.stringMatching(/Done\.$/) });
    expect([api.requests.length, api.requests[5].messages.at(-1).role]).toEqual([6, 'user']);
  });
});

it('a system prompt that fills the window costs none of the history', async () => {
  const { send } = conversationWith([windowOf(WINDOW)], { system: filler('RULES', 60_000) });
  const prompt = filler('Question', 3000);
  expect(await send(prompt)).toMatchObject({ stopReason: 'context_overflow', messages: [{ content: prompt }] });
});

it('a history that fits, but leaves no room for a reply, is shortened for the next prompt', async () => {
  const full = ({ history }) => sizeOf(history) > 20_000 && { content: [], stop: 'model_context_window_exceeded' };
  const { send } = conversationWith([full]);
  for (let turn = 0; turn < 4; turn++) await send(filler(turn, 4400));
  expect([(await send(filler(4, 4400))).stopReason, (await send('Well?')).text]).toEqual(['context_overflow', 'Fine.']);
});

describe('a request of too many bytes', () => {
  const limit = ({ history }) => JSON.stringify(history).length > 500_000 && { status: 413 };

  it('loses its oldest images, and keeps the words', async () => {
    const { send, lastSeen } = conversationWith([limit]);
    for (const letter of 'ABCDEFG')
      expect((await send([say(`Photo ${letter}`), picture(letter.repeat(100_000))])).text).toBe('Fine.');
    expect(['Photo A', 'AAAA', 'FFFF', 'GGGG'].map((words) => mentions(lastSeen(), words))).toEqual([
      true,
      false,
      true,
      true,
    ]);
  });

  it('loses only the new image if that alone is too large', async () => {
    const { send, lastSeen } = conversationWith([limit]);
    await send([picture('A'.repeat(400_000))]);
    expect((await send([picture('B'.repeat(600_000))])).error.status).toBe(413);
    await send('Well?');
    expect(['AAAA', 'BBBB'].map((data) => mentions(lastSeen(), data))).toEqual([true, false]);
  });
});

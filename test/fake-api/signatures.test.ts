import { fakeApi } from 'turnchart/testing';
import { expect, test } from 'vitest';
import { assistant, send, tool, user } from './conversation.ts';

const setup = { system: 'Be brief', tools: [tool('read')] };
const earlier = [user('One'), assistant('Two'), user('Three')];
const script = [{ thinking: 'A' }, { type: 'redacted_thinking' }, 'x', { thinking: 'B' }, 'y', { thinking: 'C' }];
const [a, redacted, x, b, y, trailing] = (await send(fakeApi([script]), { ...setup, messages: earlier })).content;
const whole = [a, redacted, x, b, y];

// Each request goes to a new fake, which knows nothing but what the signatures say.
const sendBack = ({ blocks = whole, before = earlier, ...params }) =>
  send(fakeApi(['Fine']), { ...setup, messages: [...before, assistant(...blocks), user('Next')], ...params });
const mark = { cache_control: { type: 'ephemeral' } };

test.each([
  [
    'edited',
    { blocks: [{ ...a, thinking: 'a' }, redacted, x, b, y] },
    /messages.3.content.0: Invalid `signature` in `thinking` block \(/,
  ],
  ['reordered', { blocks: [redacted, a, x, b, y] }, 'cannot be modified'],
  ['moved behind text', { blocks: [a, redacted, x, y, b, 'z'] }, 'cannot be modified'],
  ['without its first block', { blocks: [redacted, x, b, y] }, 'cannot be modified'],
  ['without its redacted block', { blocks: [a, x, b, y] }, 'cannot be modified'],
  ['without its last block', { blocks: [a, redacted, x, y] }, 'cannot be modified'],
  ['under another system prompt', { system: 'Be long' }, 'bound to a different conversation'],
  ['with other tools', { tools: [] }, 'bound to a different conversation'],
  ['after a sliding window', { before: earlier.slice(2) }, 'bound to a different conversation'],
  ['after an edited message', { before: [user('1'), ...earlier.slice(1)] }, 'bound to a different conversation'],
  ['after an inserted message', { before: [...earlier, user('Also')] }, 'bound to a different conversation'],
])('thinking is refused when sent back %s', async (_, change, words) => {
  await expect(sendBack(change)).rejects.toThrow(words);
});

test.each([
  ['without its trailing block', {}],
  ['with its trailing block, and a continuation', { blocks: [...whole, trailing, 'z'] }],
  ['cut short', { blocks: [a, redacted, x] }],
  ['all dropped, under another system prompt', { blocks: [x, y], system: 'Be long' }],
  [
    'with cache marks moved',
    { system: [{ type: 'text', text: 'Be brief', ...mark }], tools: [{ ...tool('read'), ...mark }] },
  ],
  ['with keys in another order', { before: [user({ text: 'One', type: 'text', ...mark }), ...earlier.slice(1)] }],
  ['under another system prompt, to a model that does not bind it', { system: 'Be long', model: 'claude-sonnet-5' }],
  [
    'under another system prompt, with leave to drop it',
    {
      system: 'Be long',
      thinking: { type: 'adaptive', block_binding: { prefix_mismatch_behavior: 'drop_block' } },
      betas: ['thinking-binding-controls-2026-08-01'],
    },
  ],
  ['with text as a bare string', { before: [{ role: 'user', content: 'One' }, ...earlier.slice(1)] }],
])('thinking is accepted when sent back %s', async (_, change) => {
  expect((await sendBack(change)).stop_reason).toBe('end_turn');
});

test('the thinking before a fallback block may be dropped, and the block may not', async () => {
  const hop = { type: 'fallback', from: { model: 'a' }, to: { model: 'b' } };
  const reply = [{ thinking: 'A' }, 'x', hop, { thinking: 'B' }, 'y'];
  const { content } = await send(fakeApi([reply]), { ...setup, messages: earlier });
  expect((await sendBack({ blocks: content.slice(1) })).stop_reason).toBe('end_turn');
  await expect(sendBack({ blocks: content.toSpliced(2, 1) })).rejects.toThrow('messages.3.content.2');
});

test('a paused reply and its continuation verify as two messages or as one', async () => {
  const api = fakeApi([{ content: [{ thinking: 'A' }, '', 'x'], stop: 'pause_turn' }, [{ thinking: 'B' }, 'y']]);
  const first = (await send(api, { ...setup, messages: earlier })).content.toSpliced(1, 1);
  const before = [...earlier, assistant(...first)];
  const second = (await send(api, { ...setup, messages: before })).content;
  expect((await sendBack({ before, blocks: second })).stop_reason).toBe('end_turn');
  expect((await sendBack({ blocks: [...first, ...second] })).stop_reason).toBe('end_turn');
});

test.each([
  ['the oldest', [0], true],
  ['the two oldest', [0, 1], true],
  ['the newest', [2], true],
  ['the middle', [1], false],
])('of three replies, %s may lose its thinking only if that leaves no gap', async (_, dropped, isAccepted) => {
  const api = fakeApi((_, index) => [{ thinking: `Thought ${index}` }, `Answer ${index}`]);
  const messages = [user('One')];
  for (const next of ['Two', 'Three', 'Four'])
    messages.push(assistant(...(await send(api, { messages })).content), user(next));
  for (const reply of dropped) messages[reply * 2 + 1].content.shift();
  await send(api, { messages }).catch(() => {});
  expect(api.refusals).toEqual(
    isAccepted ? [] : [expect.stringMatching(/^messages.5.content.0: .* bound to a different/)],
  );
});

test('a reply is taken back though the script signed some of its thinking itself', async () => {
  const mixed = [{ type: 'redacted_thinking', data: 'own' }, 'x', { thinking: 'B' }, 'y'];
  const { content: blocks } = await send(fakeApi([mixed]), { ...setup, messages: earlier });
  expect((await sendBack({ blocks })).content).toMatchObject([{ text: 'Fine' }]);
});

import { fakeApi } from 'turnchart/testing';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { assistant, send, serverCall, serverResult, user } from './conversation.ts';

const MINUTE = 60_000;
const later = (ms) => vi.setSystemTime(Date.now() + ms);
afterEach(() => vi.useRealTimers());

describe('a refused turn', () => {
  const refusal = { content: [], stop: 'refusal', stopDetails: { type: 'refusal', category: 'cyber' } };
  const opening = [user('Hello'), assistant('Hi')];
  const refused = [...opening, user('Forbidden')];

  test('is refused again while it stays in the history, and takes no step', async () => {
    const api = fakeApi([refusal, 'Fine']);
    await send(api, { messages: refused });
    for (const messages of [
      [...refused, user('Harmless')],
      [...opening, user('Forbidden', 'Harmless')],
    ]) {
      expect(await send(api, { messages })).toMatchObject({
        stop_reason: 'refusal',
        stop_details: { category: 'cyber' },
      });
    }
    expect((await send(api, { messages: [...opening, user('Harmless')] })).stop_reason).toBe('end_turn');
    expect(api.refusals).toHaveLength(2);
  });

  test('may go to another model, or be answered by the script on a second try', async () => {
    const api = fakeApi([refusal, 'One', 'Two', 'Three']);
    await send(api, { messages: refused });
    await send(api, { messages: [...refused, user('Harmless')], model: 'claude-opus-4-8' });
    await send(api, { messages: refused });
    await send(api, { messages: [...refused, assistant('Two'), user('Harmless')] });
    expect(api.refusals).toEqual([]);
  });
});

test('a container outlives its expires_at, and is refused after 30 days', async () => {
  const api = fakeApi(() => [serverCall('s'), serverResult('s')]);
  const { container } = await send(api);
  later(29 * 24 * 60 * MINUTE);
  expect(Date.parse(container.expires_at)).toBeLessThan(Date.now());
  expect((await send(api, { container: container.id })).container.id).toBe(container.id);
  later(2 * 24 * 60 * MINUTE);
  await expect(send(api, { container: { id: container.id } })).rejects.toThrow('has expired');
  expect((await send(api)).container.id).not.toBe(container.id);
});

test('with resumption, only the token of a stopped reply continues it, with that very reply', async () => {
  const api = fakeApi([{ content: 'Half', stop: 'max_tokens' }, 'The rest']);
  const resume = (token, messages) =>
    send(api, { betas: ['resumption-2026-10-08'], resumption: { type: 'enabled', token }, messages }).catch(
      (error) => error,
    );
  const { token } = (await resume(undefined, [user('Hi')])).stop_details.resumption;
  const sofar = [user('Hi'), assistant('Half')];
  expect((await resume(undefined, sofar)).errorCode).toBe('resumption_token_required');
  expect((await resume('made-up', sofar)).errorCode).toBe('resumption_token_invalid');
  expect((await resume(token, [user('Hi'), assistant('Hal')])).errorCode).toBe('resumption_request_changed');
  expect((await resume(token, sofar)).stop_reason).toBe('end_turn');
});

describe('counted tokens', () => {
  const mark = { cache_control: { type: 'ephemeral' } };
  const long = { type: 'text', text: 'word'.repeat(2000) };
  const words = (count) => Array.from({ length: count }, () => 'word');

  /** Sends each request to one fake, and gives the tokens that the last one read, wrote and left uncached. */
  async function billOfLast(...requests) {
    const api = fakeApi(() => 'Fine', { countTokens: true });
    let usage = null;
    for (const request of requests) {
      if (typeof request === 'number') later(request);
      else ({ usage } = await send(api, request));
    }
    return [usage.cache_read_input_tokens, usage.cache_creation_input_tokens, usage.input_tokens];
  }

  const first = { ...mark, messages: [user(long)] };
  const grown = (count, block = long) => ({
    ...mark,
    messages: [user(block), assistant(...words(count - 1)), user('word')],
  });
  const forAnHour = { ...first, cache_control: { type: 'ephemeral', ttl: '1h' } };

  test.each([
    ['no mark caches nothing', [{ messages: [user(long)] }], [0, 0, 2000]],
    ['a short prefix is not cached', [mark], [0, 0, 1]],
    ['a mark writes what stands before it', [{ messages: [user({ ...long, ...mark }, 'word')] }], [0, 2000, 1]],
    ['a mark finds an entry 19 blocks back', [first, grown(19)], [2000, 19, 0]],
    ['a mark misses an entry 20 blocks back', [first, grown(20)], [0, 2020, 0]],
    ['a second mark finds it', [first, grown(20, { ...long, ...mark })], [2000, 20, 0]],
    ['another system prompt misses', [first, { ...first, system: 'word' }], [0, 2001, 0]],
    ['another tool_choice misses', [first, { ...first, tool_choice: { type: 'none' } }], [0, 2000, 0]],
    ['another model misses', [first, { ...first, model: 'claude-opus-5-6' }], [0, 2000, 0]],
    ['an entry lasts five minutes', [first, 6 * MINUTE, first], [0, 2000, 0]],
    ['a read renews it', [first, 4 * MINUTE, grown(2), 4 * MINUTE, first], [2000, 0, 0]],
    ['or an hour, if its mark says so', [forAnHour, 59 * MINUTE, forAnHour], [2000, 0, 0]],
  ])('%s', async (_, requests, expected) => {
    expect(await billOfLast(...requests)).toEqual(expected);
  });
});

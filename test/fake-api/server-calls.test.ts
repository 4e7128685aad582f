import { fakeApi } from 'turnchart/testing';
import { expect, test } from 'vitest';
import { assistant, send, user } from './conversation.ts';

const page = { url: 'https://example.com/tides', title: 'Tides' };
const citation = { type: 'web_search_result_location', ...page, cited_text: 'Twice a day', encrypted_index: 'x' };

test('a scripted search has its result and citation, can be sent back, and is billed unless it failed', async () => {
  const failure = { type: 'web_search_tool_result_error', error_code: 'unavailable' };
  const api = fakeApi(() => [
    { serverTool: 'web_search', result: failure },
    { serverTool: 'web_search', input: { query: 'tides' }, result: [page] },
    { text: 'Twice a day.', citations: [citation] },
  ]);
  const { content, usage, stop_reason } = await send(api);
  expect(content.slice(2)).toMatchObject([
    { type: 'server_tool_use', name: 'web_search', input: { query: 'tides' } },
    { type: 'web_search_tool_result', tool_use_id: content[2].id, content: [{ type: 'web_search_result', ...page }] },
    { type: 'text', citations: [citation] },
  ]);
  expect([stop_reason, usage.server_tool_use]).toEqual(['end_turn', { web_search_requests: 1, web_fetch_requests: 0 }]);
  await send(api, { messages: [user('Hi'), assistant(...content), user('Thanks')] });
  expect(api.refusals).toEqual([]);
});

test('cache writes are split by lifetime, whether they are counted or scripted', async () => {
  const cache_creation = { ephemeral_1h_input_tokens: 2000, ephemeral_5m_input_tokens: 30 };
  const system = [{ type: 'text', text: 'word'.repeat(2000), cache_control: { type: 'ephemeral', ttl: '1h' } }];
  const params = { system, messages: [user('word'.repeat(30))], cache_control: { type: 'ephemeral' } };
  for (const api of [fakeApi(['Hi'], { countTokens: true }), fakeApi([{ content: 'Hi', usage: { cache_creation } }])]) {
    expect((await send(api, params)).usage).toMatchObject({ cache_creation, cache_creation_input_tokens: 2030 });
  }
});

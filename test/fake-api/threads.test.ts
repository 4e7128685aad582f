import { betaTool } from '@anthropic-ai/sdk/helpers/beta/json-schema';
import { fakeApi, gate } from 'turnchart/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { assistant, base, png, send, user } from './conversation.ts';

const betas = ['message-threads-2026-08-12'];
const create = { betas, thread: { type: 'create' } };
const after = ({ id }) => ({ betas, thread: { type: 'continue', previous_message_id: id } });
const read = betaTool({ name: 'read', description: 'Read', inputSchema: { type: 'object' }, run: () => 'ok' });
const thinkAndRead = [{ thinking: 'Hm' }, { tool: 'read' }];

test("the SDK's tool runner keeps a thread, and replays it with valid signatures when it expires", async () => {
  const api = fakeApi([thinkAndRead, thinkAndRead, { status: 404, errorCode: 'thread_not_found' }, 'Done']);
  const params = { ...base, system: 'Be brief', tools: [read], messages: [user('Hi')] };
  expect((await api.client.beta.messages.toolRunner(params)).content).toMatchObject([{ text: 'Done' }]);
  expect(api.requests.map(({ thread, messages, history }) => [thread.type, messages.length, history.length])).toEqual([
    ['create', 1, 1],
    ['continue', 1, 3],
    ['continue', 1, 5],
    ['create', 5, 5],
  ]);
  expect(api.requests[2].history).toEqual(api.requests[3].messages);
  expect(api.refusals).toEqual([]);
  await expect(send(api, after({ id: 'msg_fake_2' }))).rejects.toMatchObject({ errorCode: 'thread_not_found' });
});

test("the SDK's thread helper resumes a paused turn with no messages", async () => {
  const api = fakeApi([{ content: 'Wait', stop: 'pause_turn' }, 'Done']);
  const thread = api.client.beta.messages.thread(base);
  await thread.send(user('Hi'));
  await thread.send();
  expect(api.requests[1].messages).toEqual([]);
  expect(api.requests[1].history).toEqual([user('Hi'), assistant('Wait')]);
});

test('a thread is continued once, by one request at a time, and a broken reply does not count', async () => {
  const held = gate();
  const api = fakeApi(['One', { status: 529 }, ['T', { fault: 'cut' }], [held, 'Two']]);
  const next = after(await send(api, create));
  await expect(send(api, next)).rejects.toMatchObject({ status: 529 });
  await expect(send(api, next)).rejects.toThrow();
  const second = send(api, next);
  await held.reached;
  await expect(send(api, next)).rejects.toMatchObject({ status: 400, errorCode: 'thread_continue_in_flight' });
  held.open();
  await second;
  await expect(send(api, next)).rejects.toMatchObject({ status: 400, errorCode: 'thread_already_continued' });
});

test('a continue is judged with what the thread holds, and cannot repeat its system prompt', async () => {
  const api = fakeApi([[{ tool: 'read' }]]);
  const next = after(await send(api, create));
  await expect(send(api, next)).rejects.toThrow('tool_result');
  await expect(send(api, { ...next, system: 'x' })).rejects.toThrow('cannot repeat');
});

test('a reply that asked for no thread starts none', async () => {
  const api = fakeApi(['One']);
  await expect(send(api, after(await send(api)))).rejects.toMatchObject({ status: 404, errorCode: 'thread_not_found' });
});

test.each([
  ['model', { model: 'claude-opus-5-6' }],
  ['tool_choice', { tool_choice: { type: 'none' } }],
  ['output_config', { output_config: { effort: 'low' } }],
  ['cache_control', { cache_control: { type: 'ephemeral' } }],
  ['anthropic-beta', { betas: [...betas, 'other-2026-01-01'] }],
])('a thread keeps its %s, and lets max_tokens change', async (field, change) => {
  const api = fakeApi(['One', 'Two']);
  const next = after(await send(api, create));
  await expect(send(api, { ...next, ...change })).rejects.toMatchObject({ errorCode: 'thread_fingerprint_mismatch' });
  await send(api, { ...next, max_tokens: 5 });
  expect(api.refusals).toEqual([expect.stringContaining(field)]);
});

test.each([
  ['a fallback model wrote it', { content: 'One', usage: { iterations: [{ type: 'fallback_message' }] } }, 0],
  ['it ends in a call that was cut', { content: [{ tool: 'read' }], stop: 'max_tokens' }, 0],
  ['five minutes have passed', 'One', 301_000],
])('a reply cannot be continued if %s', async (_, step, wait) => {
  const api = fakeApi([step]);
  const next = after(await send(api, create));
  vi.setSystemTime(Date.now() + wait);
  onTestFinished(() => vi.useRealTimers());
  await expect(send(api, next)).rejects.toMatchObject({ status: 404, errorCode: 'thread_not_found' });
});

test('an error names a place in the request, and a fault in what the thread holds loses the thread', async () => {
  const api = fakeApi(['One']);
  const next = after(await send(api, { ...create, messages: [user(png(1, 3000))] }));
  await expect(send(api, { ...next, messages: [user('See', png(1, 9000))] })).rejects.toMatchObject({
    details: { paths: ['messages.0.content.1'] },
  });
  const many = user(...Array(20).fill(png(1, 1)));
  await expect(send(api, { ...next, messages: [many] })).rejects.toMatchObject({ errorCode: 'thread_not_found' });
});

test.each([
  ['a request for a summary', { compaction: { type: 'summarize' } }],
  ['a summary', { messages: [assistant({ type: 'compaction', content: 'So far', signature: 'signed' }), user('Hi')] }],
  ['context editing', { context_management: { edits: [{ type: 'clear_tool_uses_20250919' }] } }],
])('a thread does not take %s, which a plain request does', async (_, params) => {
  const api = fakeApi(['Fine']);
  const request = { ...params, betas: [...betas, 'compact-2026-09-04', 'context-management-2025-06-27'] };
  await expect(send(api, { ...create, ...request })).rejects.toMatchObject({
    errorCode: 'thread_unsupported_request',
    details: { unsupported: ['context_management'] },
  });
  await send(api, request);
});

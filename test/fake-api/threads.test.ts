import { betaTool } from '@anthropic-ai/sdk/helpers/beta/json-schema';
import { fakeApi, gate } from 'turnchart/testing';
import { expect, test } from 'vitest';
import { assistant, base, send, user } from './conversation.ts';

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

import { memoryStore } from 'turnchart';
import { expect, test, vi } from 'vitest';
import { next, spyTool } from '../support/agent.ts';
import { referenceAgent } from './editor-agent.ts';
import { longConversation } from './long-conversation.ts';
import { call } from './scripts.ts';
import { c, twoServers } from './servers.ts';

test('a write costs what it adds, so ten times the calls make ten times the log', { timeout: 120_000 }, async () => {
  const writesOf = async (calls) => {
    const store = memoryStore();
    const sizes = [];
    const append = (id, length, records, ...rest) => {
      if (records.length > 0) sizes.push(JSON.stringify(records).length);
      return store.append(id, length, records, ...rest);
    };
    const agent = await longConversation({ ...store, append }, 'c', calls);
    expect((await agent.load('c')).messages).toHaveLength(2 * calls + 1);
    return { count: sizes.length, largest: Math.max(...sizes), total: sizes.reduce((sum, size) => sum + size) };
  };
  const [short, long] = [await writesOf(200), await writesOf(2000)];
  expect(long.total / short.total).toBeLessThan(10.5);
  expect(long.count / short.count).toBeLessThan(10.5);
  expect(long.largest / short.largest).toBeLessThan(1.1);
});

test('a reply and the start of its calls share one write', async () => {
  const store = memoryStore();
  const append = vi.spyOn(store, 'append');
  await referenceAgent(store).run('Go');
  const writes = append.mock.calls.map(([, , records]) => records.map(({ type }) => type).join());
  expect(writes).toContain('llm_call_ended,tool_started');
});

test("a follower's many decisions share their polls and their reads of the log", async () => {
  const store = memoryStore();
  const [load, poll] = [vi.spyOn(store, 'load'), vi.spyOn(store, 'poll')];
  const ids = Array.from({ length: 50 }, (_, index) => `pay${index}`);
  const tools = [spyTool('pay', { needsApproval: true })];
  const { a, b } = twoServers(store, [ids.map((id) => call('pay', id)), 'Done.'], { tools });
  const owner = a.start('Go', c);
  await next(owner, 'approval_request', ({ toolCallId }) => toolCallId === ids.at(-1));
  const follower = b.follow('c');
  expect(await Promise.all(ids.map((id) => follower.approve(id)))).toEqual(ids.map(() => true));
  await Promise.all([owner.result, follower.result]);
  const read = (await Promise.all(load.mock.results.map(({ value }) => value))).flat();
  expect(read.length).toBeLessThan(4 * (await store.load('c')).length);
  expect(Math.max(...poll.mock.calls.map(([polled]) => polled.length))).toBe(1);
});

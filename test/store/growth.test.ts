import { memoryStore } from 'turnchart';
import { expect, test, vi } from 'vitest';
import { referenceAgent } from './editor-agent.ts';
import { longConversation } from './long-conversation.ts';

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

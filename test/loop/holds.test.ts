import { intercept } from 'turnchart';
import { gate } from 'turnchart/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { deferred, scripted, spyTool } from '../support/agent.ts';

test('the time for which a sub-agent is held counts against no call above it, and the rest still does', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const delegating = (inner, timeoutMs) =>
    scripted([[{ tool: 'ask', input: { prompt: 'Go' } }], 'Done.'], {
      tools: [inner.asTool({ name: 'ask', description: 'Asks', timeoutMs })],
    }).agent;
  const innermost = scripted([[{ text: ['Looking', gate()] }]], { model: 'held' }).agent;
  const exchange = delegating(delegating(innermost, 5000), 1000).start('Go');
  const release = deferred();
  intercept(exchange.actor, ({ request }) => request?.model === 'held' && release.promise);
  const ends = [];
  exchange.on('tool_end', ({ content, parentToolCallId }) => parentToolCallId ?? ends.push(content));
  await vi.advanceTimersByTimeAsync(60_000);
  release.resolve();
  await vi.advanceTimersByTimeAsync(900);
  expect(ends).toEqual([]);
  await vi.advanceTimersByTimeAsync(200);
  expect(ends).toEqual([expect.stringContaining('timed out after 1000 ms')]);
});

test('an interceptor sees both the whole request and what a thread sends in its place', async () => {
  const { agent, api } = scripted([[{ tool: 'read' }], 'Done.'], { thread: true, tools: [spyTool('read')] });
  const exchange = agent.start('Go');
  const effects = [];
  intercept(exchange.actor, (effect) => effects.push(effect));
  await exchange.result;
  const { request, shortened } = effects.at(-1);
  expect(request.messages).toHaveLength(3);
  expect(shortened).toMatchObject({ thread: api.requests[1].thread, messages: api.requests[1].messages });
  expect(shortened.messages).toHaveLength(1);
});

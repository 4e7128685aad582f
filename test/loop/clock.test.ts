import { afterEach, expect, it, vi } from 'vitest';
import { next, scripted, settled } from '../support/agent.ts';

const DAY_MS = 86_400_000;

afterEach(() => vi.useRealTimers());

/** Starts an Exchange on fake clocks, and waits until its stream has gone silent. */
async function silentFor(stallTimeoutMs) {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date', 'performance'] });
  const { agent, api } = scripted([[{ text: ['Hel', { fault: 'stall' }] }]], {
    stallTimeoutMs,
    retry: { attempts: 1 },
  });
  const exchange = agent.with({ client: api.client.withOptions({ streamIdleTimeout: 0 }) }).start('Hi');
  const ended = [];
  exchange.on('llm_call_end', (event) => ended.push(event));
  await next(exchange, 'text_delta');
  return { exchange, ended };
}

it.each([
  ['the clock is put forward', 1000, DAY_MS],
  ['the clock is put back', 1000, -DAY_MS],
  ['its timeout is longer than one timer can wait', 40 * DAY_MS, 0],
])('a silent stream ends on time, with its true duration, when %s', async (_, stallTimeoutMs, shift) => {
  const { exchange, ended } = await silentFor(stallTimeoutMs);
  vi.setSystemTime(Date.now() + shift);
  await vi.advanceTimersByTimeAsync(stallTimeoutMs - 1);
  expect(ended).toEqual([]);
  await vi.advanceTimersByTimeAsync(1);
  expect(ended).toMatchObject([{ durationMs: stallTimeoutMs, error: { code: 'stalled' } }]);
  exchange.abort();
  await settled(exchange.result);
});

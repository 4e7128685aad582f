import assert from 'node:assert/strict';
import { vi } from 'vitest';
import { settled, tick } from '../support/agent.ts';

export function useFakeClock() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval', 'Date'] });
}

/** Fires the timers one by one until an Exchange has its result. */
export async function runClockUntil(promise) {
  let isSettled = false;
  const result = settled(promise).finally(() => {
    isSettled = true;
  });
  for (let steps = 0; !isSettled; steps++) {
    assert(steps < 2000, 'the Exchange never settled');
    await tick();
    if (!isSettled) vi.advanceTimersToNextTimer();
  }
  return result;
}

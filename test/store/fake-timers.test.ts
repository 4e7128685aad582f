import { memoryStore } from 'turnchart';
import { afterEach, expect, test, vi } from 'vitest';
import { scripted } from '../support/agent.ts';

afterEach(() => void vi.useRealTimers());

// Alone in its file, so that nothing has used a store before it.
test('the first stored Exchange of a process runs to its end on fake timers', async () => {
  vi.useFakeTimers();
  const { agent } = scripted([{ status: 529 }, 'Done.'], { store: memoryStore(), retry: { baseDelayMs: 500 } });
  const ended = vi.fn();
  void agent.run('Go').then(ended);
  await vi.advanceTimersByTimeAsync(2000);
  expect(ended).toHaveBeenCalledWith(expect.objectContaining({ text: 'Done.' }));
});

import { ArgumentError } from '../driver/arguments.ts';
import { isConflict } from '../errors.ts';

const FIRST_PAUSE_MS = 10;
const LONGEST_PAUSE_MS = 500;

/** How long to keep trying a call that fails, and how long to wait for one that does not answer. */
export interface RetryLimits {
  retryMs: number;
  deadlineMs: number;
}

/**
 * Makes a store call that is safe to repeat, until it succeeds or a limit is reached. A call that stays silent is made
 * again beside itself, since its connection may be dead, and the first answer wins.
 *
 * Time is counted wait by wait and not read from a clock, so a process that was frozen does not give up as it wakes.
 */
export function withRetries<Result>(
  call: () => Promise<Result>,
  { retryMs, deadlineMs }: RetryLimits,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    const silenceMs = deadlineMs / 3;
    let timer: ReturnType<typeof setTimeout>;
    let latest = 0;
    let spentMs = 0;

    function settle<Value>(deliver: (value: Value) => void, value: Value): void {
      latest = -1;
      clearTimeout(timer);
      deliver(value);
    }

    function onSilence(): void {
      spentMs += silenceMs;
      if (Math.round(spentMs) < deadlineMs) attempt();
      else settle(reject, new Error(`it gave no answer in ${deadlineMs / 1000} s`));
    }

    async function attempt(): Promise<void> {
      const number = ++latest;
      const began = performance.now();
      timer = setTimeout(onSilence, silenceMs);
      try {
        settle(resolve, await call());
      } catch (error) {
        if (isConflict(error) || error instanceof ArgumentError) return settle(reject, error);
        if (number !== latest) return;
        spentMs += Math.min(performance.now() - began, silenceMs);
        if (spentMs >= retryMs) return settle(reject, error);
        const pauseMs = Math.min(FIRST_PAUSE_MS * 2 ** number, LONGEST_PAUSE_MS, retryMs / 4) * (1 - Math.random() / 2);
        spentMs += pauseMs;
        clearTimeout(timer);
        timer = setTimeout(attempt, pauseMs);
      }
    }

    void attempt();
  });
}

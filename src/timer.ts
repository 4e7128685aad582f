/** A longer delay would make `setTimeout` fire at once. */
const MAX_DELAY_MS = 2 ** 31 - 1;

/** Milliseconds on a clock that only runs forward, whatever is done to the time of day. Only differences mean anything. */
export function now(): number {
  return performance.now();
}

/** Calls back once `ms` have passed, however many that is. Returns the way to call it off. */
export function after(ms: number, callback: () => void): () => void {
  let timer: ReturnType<typeof setTimeout>;
  const arm = (left: number): void => {
    timer =
      left > MAX_DELAY_MS
        ? setTimeout(() => arm(left - MAX_DELAY_MS), MAX_DELAY_MS)
        : setTimeout(callback, Math.max(0, Math.ceil(left)));
  };
  arm(ms);
  return () => clearTimeout(timer);
}

/** A timer that can be made to stand still. */
export class Countdown {
  #leftMs: number;
  #callback: (() => void) | undefined;
  #pause: (() => void) | undefined;
  #pauses = 0;

  constructor(ms: number, callback: () => void) {
    this.#leftMs = ms;
    this.#callback = callback;
    this.#run();
  }

  stop(): void {
    this.#callback = undefined;
    this.#pause?.();
  }

  pauseUntil(settled: Promise<unknown>): void {
    if (this.#pauses++ === 0) this.#pause?.();
    const resume = (): unknown => --this.#pauses === 0 && this.#run();
    settled.then(resume, resume);
  }

  #run(): void {
    if (!this.#callback) return;
    const dueAt = now() + this.#leftMs;
    const cancel = after(this.#leftMs, this.#callback);
    this.#pause = () => {
      cancel();
      this.#leftMs = dueAt - now();
    };
  }
}

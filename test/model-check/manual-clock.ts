const DAY_MS = 86_400_000;

/** Takes over `setTimeout` and the clocks, so that a timer fires when its move is made and at no other time. */
export function manualClock() {
  const real = { setTimeout, clearTimeout, now: Date.now };
  const origin = Date.now();
  const timers = new Set();
  let now = Date.now();
  Date.now = () => now;
  performance.now = () => now - origin;
  globalThis.setTimeout = (callback) => {
    const timer = { callback, unref() {} };
    timers.add(timer);
    return timer;
  };
  globalThis.clearTimeout = (timer) => timers.delete(timer) || real.clearTimeout(timer);
  return {
    latest: () => [...timers].at(-1),
    /** Lets a day pass. The timers that are not chosen are late, as real ones can be. */
    fire(isChosen) {
      now += DAY_MS;
      for (const timer of [...timers]) if (isChosen(timer) && timers.delete(timer)) timer.callback();
    },
    release() {
      Object.assign(globalThis, { setTimeout: real.setTimeout, clearTimeout: real.clearTimeout });
      Date.now = real.now;
      delete performance.now;
    },
  };
}

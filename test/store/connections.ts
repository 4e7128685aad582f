import { never } from '../support/agent.ts';

/** Another process's view of a store. Each call goes through `around(forward, method, args)`. */
export const connect = (store, around = (forward) => forward()) =>
  Object.fromEntries(
    Object.keys(store).map((method) => [method, async (...args) => around(() => store[method](...args), method, args)]),
  );

/** A connection that can be cut and restored. Calls fail while it is `down`, and wait while it is `frozen`. */
export function unreliable(store) {
  let state = 'up';
  const thawed = [];
  const around = async (forward) => {
    if (state === 'dead') return never();
    if (state === 'frozen') await new Promise((resolve) => thawed.push(resolve));
    if (state === 'down') throw new Error('connect ECONNREFUSED');
    return forward();
  };
  return {
    store: connect(store, around),
    set(next) {
      state = next;
      for (const resolve of thawed.splice(0)) resolve();
    },
  };
}

/** A store as one process sees it. At write number `at`, or just after it, `strike` takes over for good. */
export function struckAt(store, at, when, strike) {
  let writes = 0;
  return connect(store, async (forward, method) => {
    if (writes > at) return strike();
    if (method !== 'append' || writes++ < at) return forward();
    if (when === 'after') await forward();
    return strike();
  });
}

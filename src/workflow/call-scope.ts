import type { AsyncLocalStorage } from 'node:async_hooks';

// A host's event waits for the governed call in flight. If that call's own code sent it and awaits the answer, each
// would wait for the other. Only the async context can tell who the sender is, and browsers have none.

interface Call {
  readonly isOver: boolean;
}

let calls: AsyncLocalStorage<Call | undefined> | undefined;

/** Runs code, and all that it goes on to do, as a part of a governed call or of none. */
export function inCallScope<T>(call: Call | undefined, run: () => T): T {
  const hooks = calls ? undefined : globalThis.process?.getBuiltinModule?.('node:async_hooks');
  calls ??= hooks && new hooks.AsyncLocalStorage();
  return calls ? calls.run(call, run) : run();
}

/** Whether the code that is running belongs to a governed call that has not ended. */
export function isInGovernedCall(): boolean {
  return calls?.getStore()?.isOver === false;
}

const groups = new WeakMap<AbortSignal, { callbacks: Set<() => void>; listener: () => void }>();

const queue: (() => void)[] = [];

/** An abort fires the signals of tools, which may abort Exchanges of their own. A queue keeps a long chain from overflowing the stack. */
function callQueued(callbacks: Iterable<() => void>): void {
  const isFirst = queue.length === 0;
  for (const callback of callbacks) queue.push(callback);
  if (!isFirst) return;
  try {
    for (const callback of queue) callback();
  } finally {
    queue.length = 0;
  }
}

/** Calls back when a signal fires. Any number of Exchanges on one signal share one listener, so Node does not warn. */
export function onAbort(signal: AbortSignal, callback: () => void): () => void {
  let group = groups.get(signal);
  if (!group) {
    const callbacks = new Set<() => void>();
    const listener = (): void => callQueued(callbacks);
    group = { callbacks, listener };
    groups.set(signal, group);
    signal.addEventListener('abort', listener);
  }
  const { callbacks, listener } = group;
  callbacks.add(callback);
  if (signal.aborted) callback();
  return () => {
    if (!callbacks.delete(callback) || callbacks.size > 0) return;
    signal.removeEventListener('abort', listener);
    groups.delete(signal);
  };
}

const groups = new WeakMap<AbortSignal, { callbacks: Set<() => void>; listener: () => void }>();

/** Calls back when a signal fires. Any number of Exchanges on one signal share one listener, so Node does not warn. */
export function onAbort(signal: AbortSignal, callback: () => void): () => void {
  let group = groups.get(signal);
  if (!group) {
    const callbacks = new Set<() => void>();
    const listener = (): void => {
      for (const each of callbacks) each();
    };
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

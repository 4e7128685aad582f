import { isPlain } from '../json/is-object.ts';

/**
 * A copy of a machine's config or implementations whose functions throw if they give a promise. XState would take an
 * async guard for one that holds, and an async `assign` for one that changes nothing.
 */
export function synchronous<T>(value: T, seen = new Map<unknown, unknown>()): T {
  if (seen.has(value)) return seen.get(value) as T;
  if (!isPlain(value) && !Array.isArray(value) && typeof value !== 'function') return value;
  const copy = typeof value === 'function' ? checked(value as () => unknown) : Array.isArray(value) ? [] : {};
  seen.set(value, copy);
  // A built-in guard or action is a function that keeps the host's own functions in its fields.
  for (const [key, item] of Object.entries(value as object)) Object(copy)[key] = synchronous(item, seen);
  return copy as T;
}

function checked(original: (...args: unknown[]) => unknown): (...args: unknown[]) => unknown {
  const wrapper = (...args: unknown[]): unknown => {
    const result = original(...args);
    if (!(result instanceof Promise)) return result;
    result.catch(() => {});
    throw new Error('a guard or an assign is async, and XState does not wait for it. Look things up in a tool');
  };
  return Object.defineProperty(wrapper, 'name', { value: original.name });
}

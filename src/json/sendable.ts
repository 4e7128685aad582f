/** Far above real data, and far below the depth at which `JSON.stringify` overflows the stack. */
const MAX_DEPTH = 256;
const TOO_DEEP = 'is circular, or nested too deeply';

/**
 * A deep copy of JSON data in which every string is well formed. One lone surrogate would get every later request
 * refused, and one shared object would let a tool edit the history.
 */
export function copyJson<T>(value: T, depth = 0): T {
  if (typeof value === 'string') return value.toWellFormed() as T;
  if (typeof value === 'bigint') throw new TypeError('it holds a BigInt');
  if (typeof value !== 'object' || value === null) return value;
  if (depth === MAX_DEPTH) throw new RangeError(`it ${TOO_DEEP}`);
  if (Array.isArray(value)) return value.map((item) => copyJson(item, depth + 1)) as T;
  if ('toJSON' in value && typeof value.toJSON === 'function') return copyJson(value.toJSON(), depth + 1);
  const copy: Record<string, unknown> = {};
  for (const key of Object.keys(value)) {
    const item = copyJson((value as Record<string, unknown>)[key], depth + 1);
    if (item === undefined) continue;
    if (key !== '__proto__') copy[key.toWellFormed()] = item;
    else Object.defineProperty(copy, key, { value: item, enumerable: true, writable: true, configurable: true });
  }
  return copy as T;
}

/** Why a value cannot be sent as it is, if it cannot. */
export function findUnsendable(value: unknown, depth = 0): string | undefined {
  if (typeof value === 'string') return value.isWellFormed() ? undefined : 'holds a lone UTF-16 surrogate';
  if (typeof value !== 'object' || value === null) return undefined;
  if (depth === MAX_DEPTH) return TOO_DEEP;
  for (const key in value) {
    const problem = findUnsendable(key) ?? findUnsendable((value as Record<string, unknown>)[key], depth + 1);
    if (problem) return problem;
  }
  return undefined;
}

/** Far above real data, and far below the depth at which `JSON.stringify` overflows the stack. */
const MAX_DEPTH = 256;
const OPAQUE = /^(Promise|Response|(Async)?Generator|ReadableStream|Blob|File|ArrayBuffer|Uint8Array)$/;
const FAILURE_FIELDS = ['error', 'type', 'code', 'status', 'statusCode', 'statusText', 'reason', 'message'];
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

/** JSON text for any value that has a fair one. Throws on a cycle, and on what would pass for `{}`. */
export function stringify(value: unknown): string | undefined {
  return JSON.stringify(value, function (this: Record<string, unknown>, key, item: unknown) {
    const original = this[key];
    const kind = typeof original === 'object' && kindOf(original);
    // An HTTP client's error holds the request's headers, in its fields or in what its `toJSON` gives.
    if (kind === 'Error' || original instanceof Error) return messageOf(original);
    if (item instanceof Error) return messageOf(item);
    if (kind && OPAQUE.test(kind)) throw new TypeError(`it holds an unread ${kind}, where text or JSON is needed`);
    if (typeof item === 'bigint') return item.toString();
    if (item instanceof Map) return Object.fromEntries(item);
    if (item instanceof Set) return [...item];
    return item;
  });
}

/** Text that is equal for equal JSON, whatever the order of its keys. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) =>
    isObject(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** An error from another realm, such as a `vm` context, is no instance of our `Error`. */
export function isError(value: unknown): boolean {
  return value instanceof Error || kindOf(value) === 'Error';
}

function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice(8, -1);
}

/** What a thrown value says, whatever it is. Of an object with no message, only the fields that name a failure are told. */
export function messageOf(thrown: unknown): string {
  try {
    const { message } = Object(thrown) as { message?: unknown };
    if (typeof message === 'string' && message.trim()) return message.toWellFormed();
    const text = isObject(thrown) && !isError(thrown) ? JSON.stringify(thrown, FAILURE_FIELDS) : String(thrown);
    if (text.trim() && text !== '{}') return text.toWellFormed();
  } catch {
    // A getter that throws, or a cycle: there is nothing to quote.
  }
  return 'an error with no message';
}

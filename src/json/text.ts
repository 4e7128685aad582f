import { kindOf, messageOf } from '../thrown.ts';
import { isObject } from './is-object.ts';

const OPAQUE = /^(Promise|Response|(Async)?Generator|ReadableStream|Blob|File|ArrayBuffer|Uint8Array)$/;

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

import { isObject } from './json/is-object.ts';

const FAILURE_FIELDS = ['error', 'type', 'code', 'status', 'statusCode', 'statusText', 'reason', 'message'];

/** An error from another realm, such as a `vm` context, is no instance of our `Error`. */
export function isError(value: unknown): boolean {
  return value instanceof Error || kindOf(value) === 'Error';
}

export function kindOf(value: unknown): string {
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

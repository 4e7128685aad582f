import { copyJson, findUnsendable } from '../json/sendable.ts';
import { StreamError } from './failure.ts';

/** Room for the levels of a request or a stored record that lie around a block. */
const BLOCK_DEPTH = 16;
const EXCERPT_CHARS = 200;
const MAX_NAME_CHARS = 200;

/** A fault in a response that another attempt may not have. `what` follows the words "The response". */
export function broken(what: string, options?: ErrorOptions): StreamError {
  return new StreamError('broken_stream', `The response ${what}`, options);
}

/** The start of what a server sent, for an error. It ends between words, since half of a key would not be redacted. */
export function excerpt(text: string): string {
  return text.length > EXCERPT_CHARS ? text.slice(0, EXCERPT_CHARS).replace(/[\w.~+/=%-]*$/, '…') : text;
}

/** The value, if it can be an id, a name or a code. */
export function nameOf(value: unknown): string | undefined {
  return typeof value === 'string' && value && value.length <= MAX_NAME_CHARS ? value.toWellFormed() : undefined;
}

/** A field that holds text, or is left out. Any other value stands for content that would be lost, so it throws. */
export function textIn(fields: Record<string, unknown>, key: string): string {
  const value = fields[key] ?? '';
  if (typeof value !== 'string') throw broken(`held a \`${key}\` that is not a string.`);
  return value;
}

/** The value itself if the API would take it back, or else a well-formed copy. Throws if it is nested too deeply. */
export function wellFormed<T>(value: T): T {
  return findUnsendable(value, BLOCK_DEPTH) ? copyJson(value, BLOCK_DEPTH) : value;
}

import { isPlain } from './changes.ts';

const REDACTED = '[redacted]';
/** With no word boundary, since in JSON or a URL a key can follow `\n` or `%20`. */
const API_KEY = /sk-ant-[\w-]{12,}/g;
const UNFINISHED_KEY = /s(k(-(a(n(t(-[\w-]{0,500})?)?)?)?)?)?$/;
const SECRET_FIELD =
  /^authorization|(api|secret|private)[-_]?key$|(auth|access|refresh|bearer)[-_]?token$|secret$|password$/i;

export const MAX_DEPTH = 64;
const MAX_OUTLINED = 2000;

/** A JSON copy without API keys, secret fields, or the insides of any class instance, such as a client. */
export function redacted<T>(value: T, field?: string | number): T {
  return copy(value, field, { ancestors: [], room: Number.POSITIVE_INFINITY, text: withoutKeys }) as T;
}

/** The shape, numbers and flags of a host's own data. Any of its strings could be a key, so none is kept. */
export function outlined(value: unknown): unknown {
  const text = ({ length }: string): string => (length === 0 ? '' : `[text, ${length} long]`);
  return copy(value, undefined, { ancestors: [], room: MAX_OUTLINED, text });
}

/** Where the end of a streamed text might be the start of a key whose rest is still to come. */
export function unfinishedKeyAt(text: string): number {
  return UNFINISHED_KEY.exec(text)?.index ?? text.length;
}

function withoutKeys(text: string): string {
  return text.replaceAll(API_KEY, REDACTED);
}

interface Walk {
  ancestors: unknown[];
  /** How many more values may be copied. */
  room: number;
  text(text: string): string;
}

function copy(value: unknown, field: string | number | undefined, walk: Walk): unknown {
  walk.room--;
  if (typeof value === 'string') return SECRET_FIELD.test(String(field)) ? REDACTED : walk.text(value);
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'function' || typeof value === 'symbol') return `[${typeof value}]`;
  if (typeof value !== 'object' || value === null) return value;
  if (!Array.isArray(value) && !isPlain(value)) return `[${value.constructor?.name ?? 'object'}]`;
  if (walk.ancestors.includes(value)) return '[circular]';
  if (walk.ancestors.length >= MAX_DEPTH || walk.room <= 0) return '[…]';
  walk.ancestors.push(value);
  const copied = Array.isArray(value)
    ? value.slice(0, walk.room).map((item) => copy(item, field, walk))
    : Object.fromEntries(
        Object.entries(value)
          .slice(0, walk.room)
          .map(([key, item]) => [withoutKeys(key), copy(item, key, walk)]),
      );
  walk.ancestors.pop();
  return copied;
}

import { isPlain } from '../../src/json/is-object.ts';
import type { Path } from './changes.ts';
import { REDACTED } from './keys.ts';
import { isSecretName, withoutSecrets } from './secrets.ts';

export const MAX_DEPTH = 64;
const MAX_OUTLINED = 2000;

/** What is known of a value from the fields that lead to it. A schema names secret fields, and holds no value of one. */
type Place = 'open' | 'secret' | 'schema';

/** A JSON copy without API keys, secret fields, or the insides of any class instance. `path` leads to the value. */
export function redacted<T>(value: T, path: Path = []): T {
  const walk = { ancestors: [], room: Number.POSITIVE_INFINITY, text: withoutSecrets };
  return copy(value, path.reduce<Place>(placeOf, 'open'), walk) as T;
}

/** The shape, numbers and flags of a host's own data. Any of its strings could be a key, so none is kept. */
export function outlined(value: unknown): unknown {
  const text = ({ length }: string): string => (length === 0 ? '' : `[text, ${length} long]`);
  return copy(value, 'open', { ancestors: [], room: MAX_OUTLINED, text });
}

function placeOf(parent: Place, field: string | number): Place {
  if (parent !== 'open') return parent;
  return field === 'input_schema' || field === 'output_config' ? 'schema' : isSecretName(field) ? 'secret' : 'open';
}

interface Walk {
  ancestors: unknown[];
  /** How many more values may be copied. */
  room: number;
  text(text: string): string;
}

function copy(value: unknown, place: Place, walk: Walk): unknown {
  walk.room--;
  if (place === 'secret' && ['string', 'number', 'bigint'].includes(typeof value)) return REDACTED;
  if (typeof value === 'string') return walk.text(value);
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'function' || typeof value === 'symbol') return `[${typeof value}]`;
  if (typeof value !== 'object' || value === null) return value;
  if (!Array.isArray(value) && !isPlain(value)) return `[${value.constructor?.name ?? 'object'}]`;
  if (walk.ancestors.includes(value)) return '[circular]';
  if (walk.ancestors.length >= MAX_DEPTH || walk.room <= 0) return '[…]';
  walk.ancestors.push(value);
  const copied = Array.isArray(value)
    ? value.slice(0, walk.room).map((item) => copy(item, place, walk))
    : Object.fromEntries(
        Object.entries(value)
          .slice(0, walk.room)
          .map(([key, item]) => [withoutSecrets(key), copy(item, placeOf(place, key), walk)]),
      );
  walk.ancestors.pop();
  return copied;
}

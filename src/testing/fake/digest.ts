import { isObject } from '../../json/is-object.ts';

/** A 64-bit hash of JSON that ignores the order of keys. It detects mistakes, and is no defence against forgery. */
export function digest(value: unknown): string {
  const text = JSON.stringify(value ?? null, (_, item: unknown) =>
    isObject(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
  let low = 0x811c9dc5;
  let high = 0x9e3779b9;
  for (let i = 0; i < text.length; i++) {
    low = Math.imul(low ^ text.charCodeAt(i), 0x01000193);
    high = Math.imul(high ^ (high >>> 15) ^ low, 0x85ebca6b);
  }
  return [low, high].map((half) => (half >>> 0).toString(16).padStart(8, '0')).join('');
}

/** The fields through which a block holds other blocks. A tool's input and schema are data, and are left alone. */
export const NESTING_FIELDS = ['content', 'source', 'tool', 'definition', 'tool_references'];

/** Blocks or tools as the model reads them: without cache marks and null fields, and with bare text as a block. */
export function essence(value: unknown): unknown {
  if (typeof value === 'string') return [{ type: 'text', text: value }];
  if (Array.isArray(value)) return value.map(essence);
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value)
      .filter(([key, item]) => key !== 'cache_control' && item !== null)
      .map(([key, item]) => [key, NESTING_FIELDS.includes(key) ? essence(item) : item]),
  );
}

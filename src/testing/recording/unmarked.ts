import { isObject } from '../../json/is-object.ts';
import { NESTING_FIELDS } from '../fake/digest.ts';

/**
 * A request without its cache marks. They change what a call costs and not what it says, so a recording does not
 * depend on where they stand.
 */
export function unmarked({ cache_control: _, system, tools, messages, ...rest }: Record<string, unknown>): object {
  return { ...rest, system: strip(system), tools: strip(tools), messages: strip(messages) };
}

function strip(value: unknown): unknown {
  if (Array.isArray(value)) {
    const items = value.map(strip);
    const [only] = items;
    // A string has to become a block to carry a mark.
    const isBareText = items.length === 1 && isObject(only) && only.type === 'text' && Object.keys(only).length === 2;
    return isBareText ? only.text : items;
  }
  if (!isObject(value)) return value;
  const { cache_control: _, ...rest } = value;
  for (const field of NESTING_FIELDS) if (field in rest) rest[field] = strip(rest[field]);
  return rest;
}

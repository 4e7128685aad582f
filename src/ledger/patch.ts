import { isObject, isPlain } from '../json/is-object.ts';

/**
 * A change to a JSON value. A workflow's state is stored as these, so that a context which grows with each event does
 * not make its log grow with the square.
 */
export type Patch =
  | { set: unknown }
  | { append: string }
  /** A key with no patch is deleted. */
  | { keys: ([key: string, patch: Patch] | [key: string])[] }
  /** A list, as runs of so many of its old items, and single items that are patched from an old one. */
  | { items: [from: number, what: number | Patch][] };

/** Below this length, a string is cheaper to store whole. */
const SHORT = 64;

const PLAIN = { enumerable: true, writable: true, configurable: true };

export function patched(value: unknown, patch: Patch): unknown {
  if ('set' in patch) return patch.set;
  if ('append' in patch) return value + patch.append;
  if ('items' in patch) {
    const list = value as unknown[];
    const items: unknown[] = [];
    for (const [from, what] of patch.items)
      if (typeof what !== 'number') items.push(patched(list[from], what));
      else for (const item of list.slice(from, from + what)) items.push(item);
    return items;
  }
  const copy: Record<string, unknown> = { ...(value as object) };
  for (const [key, change] of patch.keys) {
    if (!change) delete copy[key];
    else if (Object.hasOwn(copy, key)) copy[key] = patched(copy[key], change);
    // A plain assignment to a new `__proto__` would set the prototype.
    else Object.defineProperty(copy, key, { value: patched(undefined, change), ...PLAIN });
  }
  return copy;
}

/** The patch from `before`, which is JSON, to `after`, or nothing if they are equal. Throws if `after` is not JSON. */
export function patchBetween(before: unknown, after: unknown, path: string): Patch | undefined {
  if (before === after && after !== undefined) return undefined;
  if (typeof before === 'string' && typeof after === 'string' && before.length > SHORT && after.startsWith(before))
    return { append: after.slice(before.length).toWellFormed() };
  if (Array.isArray(before) && Array.isArray(after)) return listPatch(before, after, path);
  if (!isObject(before) || !isPlain(after)) return { set: strictJson(after, path) };
  const [old, next] = [before, after] as [Record<string, unknown>, Record<string, unknown>];
  const keys: Extract<Patch, { keys: unknown }>['keys'] = [];
  for (const key of Object.keys(old)) {
    const is = Object.hasOwn(next, key) ? next[key] : undefined;
    if (is === old[key]) continue;
    const patch = is === undefined ? null : patchBetween(old[key], is, `${path}.${key}`);
    if (patch !== undefined) keys.push(patch ? [key, patch] : [key]);
  }
  for (const key of Object.keys(next))
    if (!Object.hasOwn(old, key) && next[key] !== undefined)
      keys.push([key, { set: strictJson(next[key], `${path}.${key}`) }]);
  return keys.length > 0 ? { keys } : undefined;
}

/** Items that have only moved, as in a list of the latest so many, are known by their identity. */
function listPatch(before: unknown[], after: unknown[], path: string): Patch | undefined {
  const items: Extract<Patch, { items: unknown }>['items'] = [];
  let places: Map<unknown, number> | undefined;
  let next = 0;
  for (const [at, item] of after.entries()) {
    const isInPlace = next >= before.length ? next === at : item === before[next];
    if (!isInPlace) places ??= new Map(before.map((each, index) => [each, index]));
    const from = isInPlace ? next : (places?.get(item) ?? next);
    const patch =
      item !== undefined && item === before[from] ? undefined : patchBetween(before[from], item, `${path}.${at}`);
    const last = items.at(-1);
    if (!patch && typeof last?.[1] === 'number' && from === next) last[1]++;
    else items.push([from, patch ?? 1]);
    next = from + 1;
  }
  const isSame = after.length === before.length && items.every(([from, what]) => from === 0 && what === before.length);
  return isSame ? undefined : { items };
}

/** A copy of a value that a store would give back unchanged. Throws, naming the part, on any other. */
export function strictJson<T>(value: T, path: string, depth = 0): T {
  if (typeof value === 'string') return value.toWellFormed() as T;
  if (value === null || typeof value === 'boolean' || Number.isFinite(value)) return value;
  if (depth > 200) throw new TypeError(`${path.slice(0, 60)}… is circular, or nested too deeply`);
  if (Array.isArray(value)) return Array.from(value, (item, at) => strictJson(item, `${path}.${at}`, depth + 1)) as T;
  if (!isPlain(value)) {
    const kind = typeof value === 'number' || value === undefined ? value : `a ${Object(value).constructor?.name}`;
    throw new TypeError(`${path} is ${kind}, which is not JSON`);
  }
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(entries.map(([key, item]) => [key, strictJson(item, `${path}.${key}`, depth + 1)])) as T;
}

import { isObject } from '../history/json.ts';

/**
 * A change to a JSON value. A workflow's state is stored as these, so that a context which grows with each event does
 * not make its log grow with the square.
 */
export type Patch =
  | { set: unknown }
  /** For an object, or an array that keeps its length. A key with no patch is deleted. */
  | { keys: ([key: string, patch: Patch] | [key: string])[] }
  /** For an array or a string: `removed` items at this position give way to `added`. */
  | { at: number; removed: number; added: unknown[] | string };

/** Below this length, a string is cheaper to store whole. */
const SHORT = 64;

const PLAIN = { enumerable: true, writable: true, configurable: true };

export function patched(value: unknown, patch: Patch): unknown {
  if ('set' in patch) return patch.set;
  if ('at' in patch) {
    const list = value as unknown[];
    return list.slice(0, patch.at).concat(patch.added, list.slice(patch.at + patch.removed));
  }
  const copy: Record<string, unknown> = Array.isArray(value) ? (value.slice() as never) : { ...(value as object) };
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
    return { at: before.length, removed: 0, added: after.slice(before.length).toWellFormed() };
  const areLists = Array.isArray(before) && Array.isArray(after);
  if (areLists && before.length !== after.length) return spliceBetween(before, after, path);
  if (!areLists && !(isObject(before) && isPlain(after))) return { set: strictJson(after, path) };
  const [old, next] = [before, after] as [Record<string, unknown>, Record<string, unknown>];
  const keys: Extract<Patch, { keys: unknown }>['keys'] = [];
  for (const key of Object.keys(old)) {
    const is = Object.hasOwn(next, key) ? next[key] : undefined;
    if (is === old[key]) continue;
    const patch = is === undefined && !areLists ? null : patchBetween(old[key], is, `${path}.${key}`);
    if (patch !== undefined) keys.push(patch ? [key, patch] : [key]);
  }
  for (const key of Object.keys(next))
    if (!Object.hasOwn(old, key) && next[key] !== undefined)
      keys.push([key, { set: strictJson(next[key], `${path}.${key}`) }]);
  return keys.length > 0 ? { keys } : undefined;
}

function spliceBetween(before: unknown[], after: unknown[], path: string): Patch {
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && !patchBetween(before[head], after[head], path)) head++;
  while (head + tail < shorter && !patchBetween(before.at(-1 - tail), after.at(-1 - tail), path)) tail++;
  const added = strictJson(after.slice(head, after.length - tail), path);
  return { at: head, removed: before.length - head - tail, added };
}

function isPlain(value: unknown): value is Record<string, unknown> {
  // By the length of its chain, since an object from another realm has an `Object.prototype` of its own.
  return isObject(value) && Object.getPrototypeOf(Object.getPrototypeOf(value) ?? Object.prototype) === null;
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

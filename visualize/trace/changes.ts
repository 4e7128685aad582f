import { isObject } from '../../src/history/json.ts';

export type Path = (string | number)[];

/** A value was set or removed, or an array kept its first `keep` items and gained `add`. */
export type Change = { path: Path; from?: unknown; to?: unknown } | { path: Path; keep: number; add: unknown[] };

/** Deeper than this, a value is replaced whole, which also ends the walk of a cycle. */
const MAX_PATH = 12;
const MAX_QUOTED = 80;

/**
 * What turns `before` into `after`. Shared structure is skipped by identity, so a growing history costs only its new
 * messages. `copy` makes each value that is kept safe to keep.
 */
export function changesBetween(
  before: unknown,
  after: unknown,
  copy: (value: unknown, field?: string | number) => unknown,
): Change[] {
  const changes: Change[] = [];
  function compare(old: unknown, now: unknown, path: Path): void {
    const canDescend = path.length < MAX_PATH;
    if (canDescend && Array.isArray(old) && Array.isArray(now)) {
      const keep = Math.min(old.length, now.length);
      for (let index = 0; index < keep; index++)
        if (old[index] !== now[index]) compare(old[index], now[index], [...path, index]);
      if (old.length !== now.length) changes.push({ path, keep, add: now.slice(keep).map((item) => copy(item)) });
    } else if (canDescend && isPlain(old) && isPlain(now)) {
      for (const key of Object.keys({ ...old, ...now }))
        if (old[key] !== now[key]) compare(old[key], now[key], [...path, key]);
    } else {
      const isBrief = typeof old === 'string' ? old.length <= MAX_QUOTED : old === null || typeof old !== 'object';
      changes.push({ path, from: isBrief ? copy(old, path.at(-1)) : undefined, to: copy(now, path.at(-1)) });
    }
  }
  if (before !== after) compare(before, after, []);
  return changes;
}

/** The value that a run of changes builds up from nothing. A change that fits nowhere is passed over. */
export function valueAfter(changes: Iterable<Change>): unknown {
  // Each container is copied before its first edit, so that the changes themselves stay as they were recorded.
  const owned = new Set<unknown>();
  function own(value: unknown): Record<string | number, unknown> {
    const copy = owned.has(value) ? value : Array.isArray(value) ? [...value] : { ...(isObject(value) && value) };
    owned.add(copy);
    return copy as Record<string | number, unknown>;
  }
  const holder = own({});
  for (const change of changes) {
    let parent = holder;
    let key: string | number = 'value';
    const fits = change.path.every((next) => {
      parent = parent[key] = own(parent[key]);
      key = next;
      return Array.isArray(parent) ? typeof next === 'number' && next < parent.length : next !== '__proto__';
    });
    if (!fits) continue;
    if (!('keep' in change)) {
      parent[key] = change.to;
    } else if (Array.isArray(parent[key])) {
      const items = own(parent[key]) as unknown as unknown[];
      items.length = Math.min(items.length, change.keep);
      for (const item of change.add) items.push(item);
      parent[key] = items;
    }
  }
  return holder.value;
}

export function isPlain(value: unknown): value is Record<string, unknown> {
  return isObject(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

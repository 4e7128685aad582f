import { isObject, isPlain } from '../../src/json/is-object.ts';

export type Path = (string | number)[];

/** A value was set or removed, or an array lost its first `drop` items, kept the next `keep` and gained `add`. */
export type Change =
  { path: Path; from?: unknown; to?: unknown } | { path: Path; drop?: number; keep: number; add: unknown[] };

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
  copy: (value: unknown, path: Path) => unknown,
): Change[] {
  const changes: Change[] = [];
  function compare(old: unknown, now: unknown, path: Path): void {
    const canDescend = path.length < MAX_PATH;
    if (canDescend && Array.isArray(old) && Array.isArray(now)) {
      const drop = slideBetween(old, now);
      const keep = Math.min(old.length - drop, now.length);
      for (let index = 0; index < keep; index++)
        if (old[drop + index] !== now[index]) compare(old[drop + index], now[index], [...path, index]);
      const add = now.slice(keep).map((item) => copy(item, path));
      if (drop > 0) changes.push({ path, drop, keep, add });
      else if (old.length !== now.length) changes.push({ path, keep, add });
    } else if (canDescend && isPlain(old) && isPlain(now)) {
      for (const key of Object.keys({ ...old, ...now }))
        if (old[key] !== now[key]) compare(old[key], now[key], [...path, key]);
    } else {
      const isBrief = typeof old === 'string' ? old.length <= MAX_QUOTED : old === null || typeof old !== 'object';
      changes.push({ path, from: isBrief ? copy(old, path) : undefined, to: copy(now, path) });
    }
  }
  if (before !== after) compare(before, after, []);
  return changes;
}

/** How many items a list lost at its front, if the rest stayed. Otherwise a window of the latest items would change whole. */
function slideBetween(old: unknown[], now: unknown[]): number {
  const drop = old.indexOf(now[0]);
  return drop > 0 && old.slice(drop).every((item, index) => item === now[index]) ? drop : 0;
}

type Container = Record<string | number, unknown>;

/** Builds a value up from nothing, change by change. A change that fits nowhere is passed over. */
export class ValueBuilder {
  /** A container is copied before its first edit, so that the changes themselves stay as they were recorded. */
  readonly #owned = new Set<unknown>();
  readonly #holder: Container = {};

  /** Gives the value so far, which later changes edit in place. */
  apply(changes: Iterable<Change>): unknown {
    for (const change of changes) this.#applyOne(change);
    return this.#holder.value;
  }

  #applyOne(change: Change): void {
    let parent = this.#holder;
    let key: string | number = 'value';
    for (const next of change.path) {
      parent = this.#own(parent, key);
      key = next;
      if (Array.isArray(parent) ? typeof key !== 'number' || key >= parent.length : key === '__proto__') return;
    }
    if (!('keep' in change)) {
      parent[key] = change.to;
      return;
    }
    const items = this.#own(parent, key);
    if (!Array.isArray(items)) return;
    items.splice(0, change.drop ?? 0);
    items.length = Math.min(items.length, change.keep);
    for (const item of change.add) items.push(item);
  }

  #own(parent: Container, key: string | number): Container {
    const value = parent[key];
    if (!this.#owned.has(value)) parent[key] = Array.isArray(value) ? [...value] : { ...(isObject(value) && value) };
    this.#owned.add(parent[key]);
    return parent[key] as Container;
  }
}

import { isObject } from '../../json/is-object.ts';
import type { LoopTool } from '../../tools/tool.ts';
import { gateOf } from './approval.ts';
import { type Range, ROOT_FIELD, rounded, type Shape } from './shape.ts';

/** More limits than this on one field would multiply the states for little gain. */
const MAX_LIMITS = 6;
/** How many distinct arguments one predicate is scanned with. */
const MAX_SCANS = 60;
/** A range of up to this many steps is scanned in full. */
const FULL_SCAN = 2000;
/** Every number of two significant digits, from 0.1 to a billion. Limits tend to be round. */
const ROUND = Array.from({ length: 900 }, (_, at) => rounded((10 + (at % 90)) * 10 ** (Math.floor(at / 90) - 2)));

/**
 * Finds the limits that a predicate holds where its source does not show them, as in a constant or a closure. When it
 * reads a number that a search made up, it is asked again with others in that place, and each point at which its answer
 * changes is narrowed by bisection.
 */
export class LimitFinder {
  /** Some field has more limits than are played. */
  isOverflowing = false;
  /** Each number and text that stands for more than can be played, with the ranges that the number came from. */
  readonly #madeUp = new Map<unknown, Set<Range>>();
  readonly #scanned = new Map<unknown, Set<string>>();
  readonly #limits = new Map<string, number[]>();
  readonly #fresh = new Map<string, Set<number>>();
  readonly #isKnown: (field: string, limit: number) => boolean;
  #hasRanges = false;

  constructor(isKnown: (field: string, limit: number) => boolean) {
    this.#isKnown = isKnown;
  }

  get hasMadeUp(): boolean {
    return this.#madeUp.size > 0;
  }

  limitsOf(field: string): number[] {
    return this.#limits.get(field) ?? [];
  }

  /** Notes the values that were made for a shape. */
  watch(shape: Shape, values: readonly unknown[]): void {
    const leaves = values.flatMap((value) => leavesOf(value, ROOT_FIELD));
    for (const part of scalarsOf(shape)) {
      const type = part.kind === 'number' ? 'number' : 'string';
      const made = new Set(
        leaves.flatMap(([field, leaf]) => (field === part.field && typeof leaf === type ? leaf : [])),
      );
      if (part.kind === 'number' && part.isDiscrete && made.size > (part.max - part.min) / part.step) continue;
      this.#hasRanges ||= part.kind === 'number';
      for (const leaf of made) {
        const ranges = this.#madeUp.get(leaf) ?? new Set<Range>();
        const isTwin = [...ranges].some((each) => JSON.stringify(each) === JSON.stringify(part));
        this.#madeUp.set(leaf, part.kind === 'number' && !isTwin ? ranges.add(part) : ranges);
      }
    }
  }

  /** Whether it is still worth asking this predicate. */
  wants(id: unknown): boolean {
    return this.#hasRanges && (this.#scanned.get(id)?.size ?? 0) < MAX_SCANS;
  }

  /** Asks a pure predicate, which `id` tells from others. Says whether it read anything that was made up. */
  probe<Argument>(id: unknown, argument: Argument, predicate: (argument: Argument) => unknown): boolean {
    const reads: [key: string, value: unknown][] = [];
    let onRead = (key: string, value: unknown): unknown => {
      reads.push([key, value]);
      return value;
    };
    const view = viewOf(argument, ROOT_FIELD, (key, value) => onRead(key, value)) as Argument;
    answerOf(predicate, view);
    const madeUp = reads.filter(([key, value]) => this.#isMadeUp(key, value));
    const scanned = this.#scanned.get(id) ?? new Set<string>();
    if (madeUp.length > 0 && this.wants(id) && !scanned.has(String(reads))) {
      this.#scanned.set(id, scanned.add(String(reads)));
      for (const original of new Set(madeUp.map(([, value]) => value))) {
        for (const range of this.#madeUp.get(original) ?? []) {
          this.#scan(range, (number) => {
            onRead = (key, value) => (value === original && this.#isMadeUp(key, value) ? number : value);
            return answerOf(predicate, view);
          });
        }
      }
    }
    onRead = (_, value) => value;
    return madeUp.length > 0;
  }

  probeApproval(tool: LoopTool, input: unknown): void {
    if (this.wants(tool.name)) this.probe(tool.name, input, (each) => gateOf(tool, each));
  }

  /** Adds what has been found to `limitsOf`, and says whether any of it is new. */
  commit(): boolean {
    let hasGrown = false;
    for (const [field, fresh] of this.#fresh) {
      const limits = [...new Set([...this.limitsOf(field), ...fresh])];
      hasGrown ||= Math.min(limits.length, MAX_LIMITS) > this.limitsOf(field).length;
      this.isOverflowing ||= limits.length > MAX_LIMITS;
      this.#limits.set(field, limits.slice(0, MAX_LIMITS));
    }
    this.#fresh.clear();
    return hasGrown;
  }

  /** A copy under another name is known by its value, unless that is a 0 or a 1, as any counter may be. */
  #isMadeUp(key: string, value: unknown): boolean {
    const ranges = this.#madeUp.get(value);
    return ranges !== undefined && ((value !== 0 && value !== 1) || [...ranges].some(({ field }) => field === key));
  }

  #scan(range: Range, answerAt: (number: number) => unknown): void {
    const { field, step } = range;
    const at = (steps: number): number => rounded(steps * step);
    const points = pointsIn(range);
    const answers = points.map((steps) => answerAt(at(steps)));
    for (let index = 1; index < points.length; index++) {
      if (answers[index] === answers[index - 1]) continue;
      let [low, high] = points.slice(index - 1, index + 1) as [number, number];
      while (high - low > 1) {
        const middle = Math.floor((low + high) / 2);
        if (answerAt(at(middle)) === answers[index - 1]) low = middle;
        else high = middle;
      }
      if (!this.#isKnown(field, at(low)) && !this.#isKnown(field, at(high)))
        this.#fresh.set(field, (this.#fresh.get(field) ?? new Set<number>()).add(at(high)));
    }
  }
}

/** Where to ask, in steps from zero and in order. */
function pointsIn({ min, max, step }: Range): number[] {
  const [first, last] = [Math.ceil(rounded(min / step)), Math.floor(rounded(max / step))];
  if (last - first <= FULL_SCAN) return Array.from({ length: last - first + 1 }, (_, at) => first + at);
  const round = ROUND.map((number) => Math.round(number / step));
  const points = new Set([
    first,
    last,
    0,
    ...round,
    ...round.map((steps) => steps + 1),
    ...round.map((steps) => -steps),
  ]);
  return [...points]
    .filter((steps) => Number.isSafeInteger(steps) && steps >= first && steps <= last)
    .sort((a, b) => a - b);
}

function answerOf<Argument>(predicate: (argument: Argument) => unknown, argument: Argument): unknown {
  try {
    return Boolean(predicate(argument));
  } catch {
    // The search reports a throw, if it can get there.
    return 'threw';
  }
}

/** A copy of plain data in which each number, text or flag is what `onRead` makes of it at the time. */
function viewOf(value: unknown, field: string, onRead: (field: string, value: unknown) => unknown): unknown {
  if (Object(value) !== value) return onRead(field, value);
  const isList = Array.isArray(value);
  if (!isList && Object.getPrototypeOf(value) !== Object.prototype) return value;
  const views = new Map<PropertyKey, unknown>();
  return new Proxy(isList ? [...value] : { ...(value as object) }, {
    get(copy, key) {
      const inner = Reflect.get(copy, key);
      if (typeof key === 'symbol' || (isList && key === 'length')) return inner;
      const view = views.get(key) ?? viewOf(inner, isList ? field : key, onRead);
      if (typeof view === 'object') views.set(key, view);
      return view;
    },
  });
}

function leavesOf(value: unknown, field: string): [field: string, leaf: unknown][] {
  if (Array.isArray(value)) return value.flatMap((item) => leavesOf(item, field));
  return isObject(value) ? Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, key)) : [[field, value]];
}

function scalarsOf(shape: Shape): Extract<Shape, { field: string }>[] {
  if ('field' in shape) return [shape];
  if ('parts' in shape) return shape.parts.flatMap(scalarsOf);
  if (shape.kind === 'object') return shape.fields.flatMap((each) => scalarsOf(each.shape));
  return shape.kind === 'list' ? scalarsOf(shape.item) : [];
}

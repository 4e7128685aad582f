import { isObject, isPlain } from '../../json/is-object.ts';
import type { LoopTool } from '../../tools/tool.ts';
import { gateOf } from './approval.ts';
import { type Edge, edgesIn } from './edges.ts';
import { type Range, ROOT_FIELD, type Shape } from './shape.ts';

/** More limits than this on one field would multiply the states for little gain. */
const MAX_LIMITS = 6;
/** How many distinct arguments one predicate is scanned with. */
const MAX_SCANS = 60;

/**
 * Finds the limits that a predicate holds where its source does not show them, as in a constant or a closure. When it
 * reads a number that a search made up, it is asked again with others in that place.
 */
export class LimitFinder {
  /** Some field has more limits than are played. */
  isOverflowing = false;
  /** Each number and text that stands for more than can be played, with the ranges that the number came from. */
  readonly #madeUp = new Map<unknown, Range[]>();
  /** The lists that are played at some of their lengths only, as in `items.length`. */
  readonly #lengths = new Set<string>();
  readonly #scanned = new Map<unknown, { arguments: Set<unknown>; cases: Set<unknown> }>();
  readonly #limits = new Map<string, number[]>();
  readonly #fresh: { field: string; limit: number; isMoving: boolean }[] = [];
  readonly #isKnown: (field: string, limit: number) => boolean;
  #hasRanges = false;

  constructor(isKnown: (field: string, limit: number) => boolean) {
    this.#isKnown = isKnown;
  }

  get hasMadeUp(): boolean {
    return this.#madeUp.size + this.#lengths.size > 0;
  }

  limitsOf(field: string): number[] {
    return this.#limits.get(field) ?? [];
  }

  /** Notes the values that were made for a shape. */
  watch(shape: Shape, values: readonly unknown[]): void {
    const leaves = values.flatMap((value) => leavesOf(value, ROOT_FIELD));
    for (const part of partsOf(shape)) {
      if (part.kind === 'list') {
        const lengths = new Set(leaves.flatMap(([key, leaf]) => (key === `${part.field}.length` ? leaf : [])));
        if (lengths.size <= part.max - part.min) this.#lengths.add(`${part.field}.length`);
        continue;
      }
      const type = part.kind === 'number' ? 'number' : 'string';
      const made = new Set(
        leaves.flatMap(([field, leaf]) => (field === part.field && typeof leaf === type ? leaf : [])),
      );
      if (part.kind === 'number' && part.isDiscrete && made.size > (part.max - part.min) / part.step) continue;
      this.#hasRanges ||= part.kind === 'number';
      for (const leaf of made) {
        const ranges = this.#madeUp.get(leaf) ?? [];
        const isTwin = ranges.some((each) => JSON.stringify(each) === JSON.stringify(part));
        this.#madeUp.set(leaf, part.kind === 'number' && !isTwin ? [...ranges, part] : ranges);
      }
    }
  }

  /** Whether it is still worth asking this predicate. */
  wants(id: unknown): boolean {
    return this.#hasRanges && (this.#scanned.get(id)?.arguments.size ?? 0) < MAX_SCANS;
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
    const madeUp = reads.filter(([key, value]) => this.#rangesOf(key, value));
    const scanned = this.#scanned.get(id) ?? { arguments: new Set(), cases: new Set() };
    if (madeUp.length > 0 && this.wants(id) && !scanned.arguments.has(String(reads))) {
      this.#scanned.set(id, scanned);
      scanned.arguments.add(String(reads));
      const apartFromNumbers = String(reads.filter(([, value]) => typeof value !== 'number'));
      for (const [key, original] of new Map(madeUp)) {
        for (const range of this.#rangesOf(key, original) ?? []) {
          const edges = edgesIn(range, (number) => {
            onRead = (each, value) => (each === key && value === original ? number : value);
            return answerOf(predicate, view);
          });
          const scannedCase = `${range.field} ${apartFromNumbers}`;
          this.#note(range.field, edges, scanned.cases.has(scannedCase));
          if (edges.length > 0) scanned.cases.add(scannedCase);
        }
      }
    }
    onRead = (_, value) => value;
    return madeUp.length > 0;
  }

  probeApproval(tool: LoopTool, input: unknown): void {
    if (this.wants(tool.name)) this.probe(tool.name, input, (each) => gateOf(tool, each));
  }

  /**
   * Adds what has been found to `limitsOf`, and says whether any of it is new. A limit is moving if it depends on
   * another number, as what is left of a budget does.
   */
  commit({ withMoving }: { withMoving: boolean }): boolean {
    let hasGrown = false;
    for (const { field, limit, isMoving } of this.#fresh.splice(0)) {
      const limits = this.limitsOf(field);
      if (limits.includes(limit) || (isMoving && !withMoving)) continue;
      if (limits.length === MAX_LIMITS) this.isOverflowing = true;
      else {
        this.#limits.set(field, [...limits, limit]);
        hasGrown = true;
      }
    }
    return hasGrown;
  }

  /**
   * The ranges to scan for a value that was made up, and nothing for any other. A copy under another name is known by
   * its value, unless that is a 0 or a 1, as any counter may be.
   */
  #rangesOf(key: string, value: unknown): Range[] | undefined {
    if (key.endsWith('.length')) return this.#lengths.has(key) ? [] : undefined;
    const ranges = this.#madeUp.get(value);
    const own = ranges?.filter(({ field }) => field === key) ?? [];
    return own.length > 0 ? own : value === 0 || value === 1 ? undefined : ranges;
  }

  #note(field: string, edges: readonly Edge[], isMoving: boolean): void {
    for (const [low, high] of edges) {
      // A whole number's neighbours are whole, so of 49.99 and 50 it is the first that stands for both.
      const limit = Number.isInteger(high) && !Number.isInteger(low) ? low : high;
      if (!this.#isKnown(field, low) && !this.#isKnown(field, high)) this.#fresh.push({ field, limit, isMoving });
    }
  }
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
  if (!isList && !isPlain(value)) return value;
  const views = new Map<PropertyKey, unknown>();
  return new Proxy(isList ? [...value] : { ...(value as object) }, {
    get(copy, key) {
      const inner = Reflect.get(copy, key);
      if (typeof key === 'symbol') return inner;
      if (isList && key === 'length') return onRead(`${field}.length`, inner);
      const view = views.get(key) ?? viewOf(inner, isList ? field : key, onRead);
      if (typeof view === 'object') views.set(key, view);
      return view;
    },
  });
}

function leavesOf(value: unknown, field: string): [field: string, leaf: unknown][] {
  if (Array.isArray(value))
    return [[`${field}.length`, value.length], ...value.flatMap((item) => leavesOf(item, field))];
  return isObject(value) ? Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, key)) : [[field, value]];
}

/** The numbers, texts and lists in a shape. */
function partsOf(shape: Shape): Extract<Shape, { field: string }>[] {
  if (shape.kind === 'list') return [shape, ...partsOf(shape.item)];
  if ('field' in shape) return [shape];
  if ('parts' in shape) return shape.parts.flatMap(partsOf);
  return shape.kind === 'object' ? shape.fields.flatMap((each) => partsOf(each.shape)) : [];
}

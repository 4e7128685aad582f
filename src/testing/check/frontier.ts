import type { AnyModel } from './any-model.ts';
import type { Reply } from './reply-menu.ts';
import { type Choice, spentBy, variantName } from './schedule.ts';
import type { Branch } from './scheduler.ts';
import type { StateKeys } from './state-keys.ts';

/** How far a search may go. */
export interface Limits {
  model: AnyModel | undefined;
  depth: number;
  maxVariants: number;
}

/** A variant that is yet to be played. */
interface Candidate {
  choices: Choice[];
  /** Where it makes its last choice. */
  keys?: StateKeys;
  /** It is skipped if by then another variant has made the move with this key. */
  unless?: string;
}

/** The moves that decide how a call ends. */
const OUTCOMES = ['fail', 'lose', 'timeout', 'crash', 'result', 'answer'];

type Spent = ReturnType<typeof spentBy>;

/** Candidates by rank, and then by length. */
class Queue {
  readonly #candidates: Candidate[][][] = [];

  push(candidate: Candidate, rank: number): void {
    const length = candidate.choices.reduce((sum, { calls = 1 }) => sum + calls, 0);
    this.#candidates[rank] ??= [];
    this.#candidates[rank][length] ??= [];
    this.#candidates[rank][length].push(candidate);
  }

  shift(): Candidate | undefined {
    return this.#candidates
      .flat()
      .find((each) => each.length > 0)
      ?.shift();
  }
}

/**
 * The variants that are left to play. A search may be cut short, so their order matters. The queues take turns: the
 * moves that drive the workflow somewhere new, which gets to its far end by every way; any move that goes somewhere new
 * with the fewest free tools; and the shortest.
 */
export class Frontier {
  added = 0;
  /** All that `exhaustive` is about has been played. */
  isComplete = false;
  readonly #limits: Limits;
  readonly #onward = new Queue();
  readonly #novel = new Queue();
  readonly #short = new Queue();
  /** They differ from others only in their history, so they come last. */
  readonly #repeats = new Queue();
  /** The workflow's moves after a value at a threshold. They are no part of what `exhaustive` is about. */
  readonly #edges = new Queue();
  readonly #waiting = new Set<Candidate>();
  /** For each move from each state, what the variants that make it had spent by then. */
  readonly #seen = new Map<string, Spent[]>();
  #turn = 0;

  constructor(limits: Limits) {
    this.#limits = limits;
    this.#add({ choices: [] }, 0, this.#novel);
  }

  next(): Candidate | undefined {
    const queues = [this.#short, this.#onward, this.#novel, this.#onward, this.#edges, this.#onward, this.#onward];
    const queue = queues[this.#turn++ % queues.length];
    const candidate = (queue && this.#take(queue)) ?? this.#take(this.#novel) ?? this.#take(this.#repeats);
    this.isComplete ||= !candidate;
    return candidate ?? this.#take(this.#edges);
  }

  #take(queue: Queue): Candidate | undefined {
    for (let candidate = queue.shift(); candidate; candidate = queue.shift())
      if (
        this.#waiting.delete(candidate) &&
        !(candidate.unless && this.#isClaimed(candidate.unless, spentBy(candidate.choices)))
      )
        return candidate;
    return undefined;
  }

  consider(before: readonly Choice[], { choice, keys }: Branch): void {
    const choices = [...before, choice];
    const spent = spentBy(choices);
    if (spent.calls > (this.#limits.model?.calls ?? 0) || spent.depth > this.#limits.depth) return;
    const candidate = { choices, keys };
    if (!keys) {
      this.#add(candidate, 0, this.#novel);
      return;
    }
    const { local, outline, rough, exact, isUnique, governed, isInCall } = keys;
    const move = variantName([{ ...choice, point: 0 }]);
    const isNew = (key: string): boolean => this.#claim(`${move} ${key}`, spent);
    const tools = choices.flatMap(({ calls, value }) => (calls ? (value as Reply).map(([tool]) => tool) : []));
    const free = new Set(tools.filter((tool) => !governed.includes(tool)));
    const isOnce = choice.isLocal || choice.isProbe;
    const drives =
      choice.calls === 1 || choice.name.startsWith('event') || (isInCall && OUTCOMES.includes(choice.name));
    const isOnward = drives && !choice.isLocal && free.size === 0;
    const onward = isOnward ? [this.#onward] : [];
    if (before.some(({ isProbe }) => isProbe)) {
      // A probe is followed only to states that nothing else reaches. It marks none as seen, so it hides none.
      const key = isOnce ? local : outline;
      if (isNew(`probe ${key}`))
        this.#add({ ...candidate, unless: `${move} ${key}` }, 2 * free.size + 1, this.#novel, ...onward);
      if (isOnward && !isOnce && before.some(({ isEdge }) => isEdge) && isNew(`edge ${exact}`))
        this.#add(candidate, 0, this.#edges);
    } else if (choice.isProbe) {
      if (isNew(free.size > 0 ? '' : local))
        this.#add(candidate, Math.min(free.size, 1), this.#novel, this.#short, ...onward);
    } else {
      const novelty = (isOnce ? [local] : [outline, rough, exact]).map(isNew).indexOf(true);
      const isFirstInState = choice.calls === 1 && !isOnce && isNew(`first ${local}`);
      const rank = isFirstInState ? 0 : 2 * free.size + novelty ** 2;
      if (novelty >= 0) this.#add(candidate, rank, this.#novel, this.#short, ...onward);
      else if (isUnique) this.#add(candidate, 0, this.#repeats);
    }
  }

  #add(candidate: Candidate, rank: number, ...queues: Queue[]): void {
    this.added++;
    this.#waiting.add(candidate);
    for (const queue of queues) queue.push(candidate, queue === this.#short ? 0 : rank);
  }

  /** A variant that had spent more of its bounds by this state could not go as far, so this one is still played. */
  #isClaimed(key: string, spent: Spent): boolean {
    return this.#seen.get(key)?.some(({ calls, depth }) => calls <= spent.calls && depth <= spent.depth) ?? false;
  }

  #claim(key: string, spent: Spent): boolean {
    if (this.#isClaimed(key, spent)) return false;
    this.#seen.set(key, [...(this.#seen.get(key) ?? []), spent]);
    return true;
  }
}

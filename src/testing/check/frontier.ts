import type { AnyModel } from './any-model.ts';
import type { Branch } from './itinerary.ts';
import type { Reply } from './replies.ts';
import { type Choice, spentBy, variantName } from './route.ts';
import type { Situation } from './situation.ts';

/** How far a search may go. */
export interface Limits {
  model: AnyModel | undefined;
  depth: number;
  maxVariants: number;
}

/** A variant that is yet to be played. */
interface Lead {
  choices: Choice[];
  /** Where it makes its last choice. */
  situation?: Situation;
  /** It need not be played if another has claimed this by then. */
  unless?: string;
}

/** The moves that decide how a call ends. */
const OUTCOMES = ['fail', 'lose', 'timeout', 'crash', 'result', 'answer'];

type Spent = ReturnType<typeof spentBy>;

/** Leads by rank, and then by length. */
class Queue {
  readonly #leads: Lead[][][] = [];

  push(lead: Lead, rank: number): void {
    const length = lead.choices.reduce((sum, { calls = 1 }) => sum + calls, 0);
    this.#leads[rank] ??= [];
    this.#leads[rank][length] ??= [];
    this.#leads[rank][length].push(lead);
  }

  shift(): Lead | undefined {
    return this.#leads
      .flat()
      .find((leads) => leads.length > 0)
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
  readonly #waiting = new Set<Lead>();
  /** For each move from each situation, what the variants that make it had spent by then. */
  readonly #seen = new Map<string, Spent[]>();
  #turn = 0;

  constructor(limits: Limits) {
    this.#limits = limits;
    this.#add({ choices: [] }, 0, this.#novel);
  }

  next(): Lead | undefined {
    const queues = [this.#short, this.#onward, this.#novel, this.#onward, this.#edges, this.#onward, this.#onward];
    const queue = queues[this.#turn++ % queues.length];
    const lead = (queue && this.#take(queue)) ?? this.#take(this.#novel) ?? this.#take(this.#repeats);
    this.isComplete ||= !lead;
    return lead ?? this.#take(this.#edges);
  }

  #take(queue: Queue): Lead | undefined {
    for (let lead = queue.shift(); lead; lead = queue.shift())
      if (this.#waiting.delete(lead) && !(lead.unless && this.#isClaimed(lead.unless, spentBy(lead.choices))))
        return lead;
    return undefined;
  }

  consider(before: readonly Choice[], { choice, situation }: Branch): void {
    const choices = [...before, choice];
    const spent = spentBy(choices);
    if (spent.calls > (this.#limits.model?.calls ?? 0) || spent.depth > this.#limits.depth) return;
    const lead = { choices, situation };
    if (!situation) {
      this.#add(lead, 0, this.#novel);
      return;
    }
    const { local, outline, rough, exact, isUnique, governed, isInCall } = situation;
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
      // A probe is followed only to where nothing else leads. It claims no situation from the others, so it hides none.
      const key = isOnce ? local : outline;
      if (isNew(`probe ${key}`))
        this.#add({ ...lead, unless: `${move} ${key}` }, 2 * free.size + 1, this.#novel, ...onward);
      if (isOnward && !isOnce && before.some(({ isEdge }) => isEdge) && isNew(`edge ${exact}`))
        this.#add(lead, 0, this.#edges);
    } else if (choice.isProbe) {
      if (isNew(free.size > 0 ? '' : local))
        this.#add(lead, Math.min(free.size, 1), this.#novel, this.#short, ...onward);
    } else {
      const novelty = (isOnce ? [local] : [outline, rough, exact]).map(isNew).indexOf(true);
      const isFirstInState = choice.calls === 1 && !isOnce && isNew(`first ${local}`);
      const rank = isFirstInState ? 0 : 2 * free.size + novelty ** 2;
      if (novelty >= 0) this.#add(lead, rank, this.#novel, this.#short, ...onward);
      else if (isUnique) this.#add(lead, 0, this.#repeats);
    }
  }

  #add(lead: Lead, rank: number, ...queues: Queue[]): void {
    this.added++;
    this.#waiting.add(lead);
    for (const queue of queues) queue.push(lead, queue === this.#short ? 0 : rank);
  }

  /** A variant that got there with less left could not go as far, so it does not stand in for this one. */
  #isClaimed(key: string, spent: Spent): boolean {
    return this.#seen.get(key)?.some(({ calls, depth }) => calls <= spent.calls && depth <= spent.depth) ?? false;
  }

  #claim(key: string, spent: Spent): boolean {
    if (this.#isClaimed(key, spent)) return false;
    this.#seen.set(key, [...(this.#seen.get(key) ?? []), spent]);
    return true;
  }
}

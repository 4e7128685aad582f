import type { AnyModel } from './any-model.ts';
import type { Branch } from './itinerary.ts';
import { type Choice, routeThrough, spentBy, variantName } from './route.ts';
import type { Situation } from './situation.ts';
import type { Play, Played } from './variant.ts';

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
}

type Spent = ReturnType<typeof spentBy>;

/** Plays the variants in order of novelty and then of length, until one fails or none is left. */
export async function search(play: Play, limits: Limits): Promise<{ failed?: Played; isComplete: boolean }> {
  let frontier = new Frontier(limits);
  let revision: number | undefined;
  for (let count = 0; ; count++) {
    const lead = frontier.next();
    if (!lead || count === limits.maxVariants) return { isComplete: !lead };
    const played = await play(routeThrough(lead.choices), { branchesAfter: lead.choices.length });
    checkFollowed(played, lead.choices);
    if (played.breach) return { failed: played, isComplete: false };
    revision ??= played.revision;
    // What was skipped until now may not have been alike after all.
    if (limits.model && revision !== played.revision) {
      [frontier, revision] = [new Frontier(limits), played.revision];
      continue;
    }
    const { choices, situation } = lead;
    if (!choices.at(-1)?.isProbe)
      for (const choice of played.wider) frontier.consider(choices.slice(0, -1), { choice, situation });
    for (const branch of played.further) frontier.consider(lead.choices, branch);
    // Only `anyModel` has a way to go on from here. A script's check promises every variant.
    if (!limits.model && frontier.added > limits.maxVariants) {
      throw new RangeError(
        `checkAgent: depth ${limits.depth} needs more than ${limits.maxVariants} variants. Shorten the script, lower \`depth\`, \`skip\` a disturbance, or raise \`maxVariants\`.`,
      );
    }
  }
}

export function checkFollowed({ taken, breach }: Played, choices: readonly Choice[]): void {
  if (breach || taken.length === choices.length) return;
  throw new Error(
    `checkAgent: the variant ${variantName(choices)} never came to ${variantName(choices.slice(taken.length, taken.length + 1))}. Either the agent or the script has changed, or one run differs from the next. Make all state afresh in \`world\`.`,
  );
}

class Frontier {
  added = 0;
  readonly #limits: Limits;
  /** First what is new in outline, then in the rough, and then in any way. Within each, by length. */
  readonly #queues: Lead[][][] = [[], [], []];
  /** For each move from each situation, what the variants that make it had spent by then. */
  readonly #seen = new Map<string, Spent[]>();

  constructor(limits: Limits) {
    this.#limits = limits;
    this.#add({ choices: [] }, 0);
  }

  next(): Lead | undefined {
    return this.#queues
      .flat()
      .find((queue) => queue.length > 0)
      ?.shift();
  }

  #add(lead: Lead, rank: number): void {
    const queues = this.#queues[rank] as Lead[][];
    const length = lead.choices.reduce((sum, { calls = 1 }) => sum + calls, 0);
    queues[length] ??= [];
    queues[length].push(lead);
    this.added++;
  }

  consider(before: readonly Choice[], { choice, situation }: Branch): void {
    const choices = [...before, choice];
    const spent = spentBy(choices);
    if (!this.#fits(spent)) return;
    if (!situation) {
      this.#add({ choices }, 0);
      return;
    }
    const { local, outline, rough, exact } = situation;
    const move = variantName([{ ...choice, point: 0 }]);
    const isNew = (key: string | undefined): boolean => key === undefined || this.#claim(`${move} ${key}`, spent);
    const isOnce = choice.isLocal || choice.isProbe;
    // A probe is followed only to where nothing else leads. It claims no exact situation, so it hides none.
    if (choices.some(({ isProbe }) => isProbe)) {
      if (isNew(`probe ${isOnce ? local : outline}`) && !this.#isClaimed(`${move} ${outline}`, spent))
        this.#add({ choices, situation }, 1);
      return;
    }
    const rank = (isOnce ? [local, local, exact && local] : [outline, rough, exact]).map(isNew).indexOf(true);
    if (rank >= 0) this.#add({ choices, situation }, rank);
  }

  #fits({ calls, depth }: Spent): boolean {
    return calls <= (this.#limits.model?.calls ?? 0) && depth <= this.#limits.depth;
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

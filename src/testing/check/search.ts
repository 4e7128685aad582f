import { Frontier, type Limits } from './frontier.ts';
import type { Play, Played } from './play-variant.ts';
import { type Choice, scheduleOf, variantName } from './schedule.ts';

/** Plays variants until one fails or none is left. */
export async function search(play: Play, limits: Limits): Promise<{ failed?: Played; isComplete: boolean }> {
  let frontier = new Frontier(limits);
  let revision: number | undefined;
  for (let count = 0; ; count++) {
    const candidate = frontier.next();
    if (!candidate || count === limits.maxVariants) return { isComplete: frontier.isComplete };
    const played = await play(scheduleOf(candidate.choices), { branchesAfter: candidate.choices.length });
    checkFollowed(played, candidate.choices);
    if (played.violation) return { failed: played, isComplete: false };
    revision ??= played.revision;
    // What was skipped until now may not have been alike after all.
    if (limits.model && revision !== played.revision) {
      [frontier, revision] = [new Frontier(limits), played.revision];
      continue;
    }
    const { choices, keys } = candidate;
    if (!choices.at(-1)?.isProbe)
      for (const choice of played.wider) frontier.consider(choices.slice(0, -1), { choice, keys });
    for (const branch of played.further) frontier.consider(candidate.choices, branch);
    // Only `anyModel` has a way to go on from here. A script's check promises every variant.
    if (!limits.model && frontier.added > limits.maxVariants) {
      throw new RangeError(
        `checkAgent: depth ${limits.depth} needs more than ${limits.maxVariants} variants. Shorten the script, lower \`depth\`, \`skip\` a disturbance, or raise \`maxVariants\`.`,
      );
    }
  }
}

export function checkFollowed({ taken, violation }: Played, choices: readonly Choice[]): void {
  if (violation || taken.length === choices.length) return;
  throw new Error(
    `checkAgent: the variant ${variantName(choices)} never came to ${variantName(choices.slice(taken.length, taken.length + 1))}. Either the agent or the script has changed, or one run differs from the next. Make all state afresh in \`world\`.`,
  );
}

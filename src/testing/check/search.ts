import { Frontier, type Limits } from './frontier.ts';
import { type Choice, routeThrough, variantName } from './route.ts';
import type { Play, Played } from './variant.ts';

/** Plays variants until one fails or none is left. */
export async function search(play: Play, limits: Limits): Promise<{ failed?: Played; isComplete: boolean }> {
  let frontier = new Frontier(limits);
  let revision: number | undefined;
  for (let count = 0; ; count++) {
    const lead = frontier.next();
    if (!lead || count === limits.maxVariants) return { isComplete: frontier.isComplete };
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

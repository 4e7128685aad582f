import { ENDS } from './built-in.ts';
import type { Play, Played } from './play-variant.ts';
import type { Schedule, Taken } from './schedule.ts';

const MAX_TRIES = 300;

/** Takes choices out of a variant, and makes its values plainer, for as long as it breaks the same invariant. */
export async function shrink(play: Play, failed: Played): Promise<Played> {
  const invariant = failed.violation?.invariant;
  // Each try at a hang would last the whole of `timeoutMs`.
  if (invariant === ENDS) return failed;
  let best = failed;
  let plans = smallerThan(best.taken);
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const { done, value: plan } = plans.next();
    if (done) break;
    const played = await play(scheduleLike(plan));
    if (played.violation?.invariant !== invariant || played.path.length > best.path.length) continue;
    best = played;
    plans = smallerThan(best.taken);
  }
  return best;
}

function* smallerThan(taken: readonly Taken[]): Generator<Taken[]> {
  for (let length = taken.length; length > 0; length--)
    for (let start = 0; start + length <= taken.length; start++) yield taken.toSpliced(start, length);
  for (const [index, choice] of taken.entries())
    for (const value of choice.menu?.plainer(choice.value) ?? []) yield taken.with(index, { ...choice, value });
}

function scheduleLike(plan: readonly Taken[]): Schedule {
  return ({ taken, passes }) => {
    const next = plan[taken.length];
    return next && (passes.get(next.name) ?? 0) >= next.passes ? next : undefined;
  };
}

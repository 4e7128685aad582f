import fc, { type GeneratorValue } from 'fast-check';
import type { AnyModel } from './any-model.ts';
import type { Play, Played } from './play-variant.ts';
import { type Schedule, spentBy } from './schedule.ts';

/**
 * Plays variants at random, with fresh inputs, and gives the first that fails. None is skipped as seen, so they also
 * find what the search takes on trust, such as a `readOnly` tool that counts its calls.
 */
export async function walkAtRandom(play: Play, model: AnyModel, depth: number): Promise<Played | undefined> {
  let played: Played | undefined;
  const holds = fc.asyncProperty(fc.noBias(fc.gen()), async (pick) => {
    played = await play(walk(pick, model.calls, depth));
    return !played.violation;
  });
  if (model.samples === 0) return undefined;
  const { failed, errorInstance } = await fc.check(holds, {
    seed: model.seed,
    numRuns: model.samples,
    endOnFailure: true,
  });
  if (failed && !played?.violation) throw errorInstance;
  return failed ? played : undefined;
}

/** How often in a hundred a walk takes each kind of detour that it meets. It is meant to get far. */
const ODDS = { disturbance: 6, call: 96, host: 60, other: 25 };

function walk(pick: GeneratorValue, calls: number, depth: number): Schedule {
  return ({ open, taken }) => {
    const spent = spentBy(taken);
    for (const [kind, odds] of Object.entries(ODDS)) {
      const ofKind = open.filter(({ detour, isDisturbance }) => {
        if (isDisturbance) return kind === 'disturbance' && spent.depth < depth;
        if (detour.type === 'api.tools') return kind === 'call' && spent.calls < calls;
        return kind === (detour.type === 'host' ? 'host' : 'other');
      });
      const detour = ofKind.length > 0 && pick(fc.nat, 99) < odds && ofKind[pick(fc.nat, ofKind.length - 1)]?.detour;
      if (detour)
        return { name: detour.name, value: 'menu' in detour ? detour.menu.draw(pick, calls - spent.calls) : undefined };
    }
    return undefined;
  };
}

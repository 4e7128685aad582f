import type { Trace } from '../../../visualize/trace/trace.ts';
import { InvariantError } from '../report/invariant-error.ts';
import type { Violation } from './invariants.ts';
import type { Played } from './play-variant.ts';
import { variantName } from './schedule.ts';

/** Tells a variant that broke an invariant step by step, with its disturbances marked. */
export function failureOf({ taken, path, result, violation }: Played, recording: Trace): InvariantError {
  const { invariant, detail, cause } = violation as Violation;
  const variant = variantName(taken);
  const ending = result ? [{ words: `The Exchange ends with ${result.stopReason}.`, isMarked: false }] : [];
  const steps = [...path, ...ending];
  const lines = [
    `Broken: ${invariant}`,
    ...(detail ? [detail] : []),
    '',
    ...steps.map(({ words, isMarked }, index) => `${isMarked ? '>' : ' '} ${String(index + 1).padStart(2)}. ${words}`),
    '',
    `To run this variant alone, pass  only: '${variant}'`,
  ];
  const trace = steps.map(({ words }) => words);
  return new InvariantError(lines.join('\n'), { invariant, trace, variant, recording, cause });
}

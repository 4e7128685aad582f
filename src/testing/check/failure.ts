import { InvariantError } from '../invariant-error.ts';
import type { Played } from './variant.ts';

/** Tells a variant that broke an invariant step by step, with its disturbances marked. */
export function failureOf(
  variant: string,
  { path, result }: Played,
  { invariant, detail, cause }: NonNullable<Played['breach']>,
): InvariantError {
  const ending = result ? [{ words: `The Exchange ends with ${result.stopReason}.`, isDetour: false }] : [];
  const steps = [...path, ...ending];
  const lines = [
    `Broken: ${invariant}`,
    ...(detail ? [detail] : []),
    '',
    ...steps.map(({ words, isDetour }, index) => `${isDetour ? '>' : ' '} ${String(index + 1).padStart(2)}. ${words}`),
    '',
    `To run this variant alone, pass  only: '${variant}'`,
  ];
  return new InvariantError(lines.join('\n'), { invariant, trace: steps.map(({ words }) => words), variant, cause });
}

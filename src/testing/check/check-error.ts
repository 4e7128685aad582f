import { inert } from '../quote.ts';
import type { Played } from './variant.ts';

/** What `checkAgent` rejects with when an invariant is broken. Its `cause` is what the invariant threw. */
export class CheckError extends Error {
  override readonly name = 'CheckError';
  /** The name of the invariant. */
  readonly invariant: string;
  /** The value of `only` that runs this variant alone. */
  readonly variant: string;

  constructor(variant: string, { path, result }: Played, { invariant, detail, cause }: NonNullable<Played['breach']>) {
    const ending = result ? [{ words: `The Exchange ends with ${result.stopReason}.`, isDetour: false }] : [];
    const steps = [...path, ...ending].map(
      ({ words, isDetour }, index) => `${isDetour ? '>' : ' '} ${String(index + 1).padStart(2)}. ${words}`,
    );
    const lines = [
      `Broken: ${invariant}`,
      ...(detail ? [detail] : []),
      '',
      ...steps,
      '',
      `To run this variant alone, pass  only: '${variant}'`,
    ];
    super(inert(lines.join('\n')), cause === undefined ? undefined : { cause });
    this.invariant = invariant;
    this.variant = variant;
  }
}

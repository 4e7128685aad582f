import { printable } from '../printable.ts';

/** An invariant does not hold, as `checkAgent` or `exploreMachine` found. Its `cause` is what was thrown, if anything. */
export class InvariantError extends Error {
  override readonly name = 'InvariantError';
  /** The name of the invariant. */
  readonly invariant: string;
  /** The moves that break it, in plain words. */
  readonly trace: string[];
  /** From `checkAgent`: the value of `only` that runs this variant alone. */
  readonly variant: string | undefined;

  constructor(
    message: string,
    { invariant, trace, variant, cause }: { invariant: string; trace: string[]; variant?: string; cause?: unknown },
  ) {
    super(printable(message), cause === undefined ? undefined : { cause });
    this.invariant = invariant;
    this.trace = trace;
    this.variant = variant;
  }
}

import { type Trace, traceWith } from '../../../visualize/trace/trace.ts';
import { printable } from '../../printable.ts';

type Finding = Pick<InvariantError, 'invariant' | 'trace'> & { variant?: string; recording?: Trace; cause?: unknown };

/** An invariant does not hold, as `checkAgent` or `exploreMachine` found. Its `cause` is what was thrown, if anything. */
export class InvariantError extends Error {
  override readonly name = 'InvariantError';
  /** The name of the invariant. */
  readonly invariant: string;
  /** The moves that break it, in plain words. */
  readonly trace: string[];
  /** From `checkAgent`: the value of `only` that runs this variant alone. */
  readonly variant: string | undefined;
  readonly #recording: Trace;

  constructor(message: string, { invariant, trace, variant, recording = traceWith([], []), cause }: Finding) {
    super(printable(message), cause === undefined ? undefined : { cause });
    this.invariant = invariant;
    this.trace = trace;
    this.variant = variant;
    this.#recording = recording;
  }

  /** The same moves for `startInspector({ trace })`. It is a getter so that a test runner does not print it. */
  get recording(): Trace {
    return this.#recording;
  }
}

import { redacted } from '../../../visualize/trace/redact.ts';
import { type BrokenEntry, type Trace, traceWith } from '../../../visualize/trace/trace.ts';
import { printable } from '../../printable.ts';

interface Finding extends Pick<InvariantError, 'invariant' | 'trace'> {
  /** How the invariant is broken. */
  detail?: string;
  variant?: string;
  recording?: Trace;
  cause?: unknown;
}

/** An invariant does not hold, as `checkAgent` or `exploreMachine` found. Its `cause` is what was thrown, if anything. */
export class InvariantError extends Error {
  override readonly name = 'InvariantError';
  /** The name of the invariant. */
  readonly invariant: string;
  /** From `checkAgent`: the value of `only` that runs this variant alone. */
  readonly variant: string | undefined;
  readonly #trace: string[];
  readonly #recording: Trace;

  constructor(message: string, { invariant, detail, trace, variant, recording = traceWith([], []), cause }: Finding) {
    super(printable(message), cause === undefined ? undefined : { cause });
    this.invariant = invariant;
    this.variant = variant;
    this.#trace = trace;
    this.#recording = marked(recording, redacted({ type: 'broken', invariant, detail }));
  }

  // These are getters so that Node and test runners, which print an error's fields, do not repeat the message.

  /** The moves that break it, in plain words. */
  get trace(): string[] {
    return this.#trace;
  }

  /** The same moves for `startInspector({ trace })`. */
  get recording(): Trace {
    return this.#recording;
  }
}

/** Every track says what broke, since the inspector shows one at a time. */
function marked({ charts, tracks }: Trace, broken: BrokenEntry): Trace {
  return traceWith(
    charts,
    tracks.map((entries) => [...entries, { ...broken, time: entries.at(-1)?.time ?? 0 }]),
  );
}

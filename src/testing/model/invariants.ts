import { InvariantError } from '../invariant-error.ts';

/** What holds of an Exchange on every path. */
export const INVARIANTS = {
  maxTurns: 'an Exchange takes maxTurns turns at most, and is not stopped short of them',
  oneResult: 'every call has one result, and it says what happened',
  validRequest: 'the API would accept every request',
  continuable: 'the history can be continued from every final state',
  approval: 'no gated tool runs unapproved',
  awaiting: 'the tag awaitingApproval holds exactly while a call waits for a decision',
  atMostOnce: 'an unrepeatable tool never starts twice',
  overlap: 'an exclusive tool runs alone, and no more than maxConcurrentTools run at once',
  abort: 'nothing starts after abort or suspend, and nothing runs on after abort',
  noOrphan: 'no child outlives its parent',
  steering: 'steering is delivered once, or handed back',
  events: 'every event that starts something has one that ends it',
  log: 'the stored facts add up to the state of the chart',
  noThrow: 'no chart throws or spins',
  noDeadEnd: 'every Exchange can finish without being stopped',
  bounded: 'every repeat is bounded',
} as const;

/** An invariant that a step broke. The search adds the path. */
export class Breach extends Error {
  readonly invariant: string;

  constructor(invariant: string, detail: string, options?: ErrorOptions) {
    super(detail, options);
    this.invariant = invariant;
  }

  /** The error to throw, given a shortest path to the breach in plain words. */
  after(trace: string[]): InvariantError {
    const { invariant, message, cause } = this;
    const steps = trace.map((words, index) => `\n  ${index + 1}. ${words}`).join('');
    const path = steps ? `Shortest path:${steps}` : 'It needs no move at all.';
    return new InvariantError(`Broken: ${invariant}. ${message}\n${path}`, { invariant, trace, cause });
  }
}

export function breach(invariant: keyof typeof INVARIANTS, detail: string): never {
  throw new Breach(INVARIANTS[invariant], detail);
}

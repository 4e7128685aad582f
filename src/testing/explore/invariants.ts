import type { Move } from '../report/move.ts';

/** What holds of an Exchange on every path. */
export const INVARIANTS = {
  maxTurns: 'an Exchange takes maxTurns turns at most, and is not stopped short of them',
  oneResult: 'every call has one result, and it says what happened',
  validRequest: 'the API would accept every request',
  continuable: 'the history can be continued from every final state',
  approval: 'no gated tool runs unapproved',
  awaiting: 'the tags awaitingApproval and awaitingResult hold exactly while a call waits',
  result: 'a call that waits for its result takes the first valid one, and waits until then',
  offer: 'no tool runs that was not on offer',
  brief: 'beforeLlmCall is asked once for each generation, and the request is as it said',
  stop: 'no turn begins once stopWhen or beforeLlmCall has said to stop',
  outcome:
    'a governed call that starts sends its workflow one start and one outcome, each in the write that tells of it',
  workflow: 'the workflow is where its events have led it, in the chart and in the log',
  atMostOnce: 'an unrepeatable tool never starts twice',
  overlap: 'an exclusive tool runs alone, and no more than maxConcurrentTools run at once',
  abort: 'nothing starts after abort, suspend or a fault, and nothing runs on after abort',
  noOrphan: 'no child outlives its parent',
  steering: 'steering is delivered once, or handed back',
  events: 'every event that starts something has one that ends it',
  log: 'the stored facts add up to the state of the chart',
  noThrow: 'no chart throws or spins',
  noDeadEnd: 'every Exchange can finish without being stopped',
  bounded: 'every repeat is bounded',
} as const;

/** What holds of a host's machine on every path. */
export const HOST_INVARIANTS = {
  notStuck: 'the machine never gets stuck',
  wayOut: 'every loop has a way out',
  unbounded: 'no bound alone keeps the search from a state',
} as const;

/** A move, and its place among the choices of its state. */
export interface Turn {
  move: Move;
  choice: number;
}

/** An invariant that a step broke. The search adds the path. */
export class Violation extends Error {
  readonly invariant: string;
  path: readonly Turn[] = [];

  constructor(invariant: string, detail: string, options?: ErrorOptions) {
    super(detail, options);
    this.invariant = invariant;
  }

  at(path: readonly Turn[]): this {
    this.path = path;
    return this;
  }
}

export function violate(invariant: keyof typeof INVARIANTS, detail: string): never {
  throw new Violation(INVARIANTS[invariant], detail);
}

import type { ExchangeResult } from '../../ledger/result.ts';
import { messageOf } from '../../thrown.ts';
import { BUILT_IN } from './built-in.ts';
import type { CheckOutcome } from './options.ts';
import type { Environment } from './process.ts';

/** An invariant that does not hold. */
export interface Violation {
  invariant: string;
  detail?: string;
  cause?: unknown;
}

/** What an invariant can read that says where a variant stands, and not how it got there. */
const STATE_FIELDS = ['world', 'workflow', 'result', 'stopReason', 'text', 'output', 'error'];

export function checkBuiltIn(
  { model, trace, workflow }: Environment,
  result: ExchangeResult,
  maxTurns: number,
): Violation | undefined {
  const evidence = {
    result,
    entries: trace.entries,
    refusals: model.api.refusals,
    maxTurns,
    governed: workflow?.governed,
  };
  for (const [invariant, findFault] of Object.entries(BUILT_IN)) {
    const detail = findFault(evidence);
    if (detail) return { invariant, detail };
  }
  return undefined;
}

/** Asks the user's invariants. Only those for the end of a variant are given its `result`. */
export async function checkInvariants(
  { world, model, trace, workflow, profile }: Environment,
  invariants: Record<string, (outcome: CheckOutcome<unknown>) => unknown> = {},
  result?: ExchangeResult,
): Promise<Violation | undefined> {
  // An invariant that reads the history can tell any two states apart, so the search must do the same.
  const watched = <Shown extends object>(shown: Shown): Shown => {
    const copy = { ...shown };
    for (const [field, value] of Object.entries(shown)) {
      const get = (): unknown => {
        profile.noteHistoryRead();
        return value;
      };
      if (!STATE_FIELDS.includes(field)) Object.defineProperty(copy, field, { get });
    }
    return copy;
  };
  const step = { world, workflow: workflow?.state, events: trace.events, requests: model.api.requests };
  const outcome = watched((result ? { ...step, result: watched(result) } : step) as CheckOutcome<unknown>);
  for (const [invariant, holds] of Object.entries(invariants)) {
    try {
      const verdict = await holds(outcome);
      if (!verdict && verdict !== undefined) return { invariant };
    } catch (cause) {
      return { invariant, detail: messageOf(cause), cause };
    }
  }
  return undefined;
}

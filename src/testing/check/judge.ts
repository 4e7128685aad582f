import type { ExchangeResult } from '../../ledger/result.ts';
import { messageOf } from '../../thrown.ts';
import { BUILT_IN } from './built-in.ts';
import type { CheckOutcome } from './options.ts';
import type { Surroundings } from './process.ts';

/** An invariant that does not hold. */
export interface Breach {
  invariant: string;
  detail?: string;
  cause?: unknown;
}

/** What an invariant can read that says where a variant stands, and not how it got there. */
const STANDING = ['world', 'workflow', 'result', 'stopReason', 'text', 'output', 'error'];

export function judgeLoop(
  { model, trace, workflow }: Surroundings,
  result: ExchangeResult,
  maxTurns: number,
): Breach | undefined {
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
export async function judgeWorld(
  { world, model, trace, workflow, repertoire }: Surroundings,
  invariants: Record<string, (outcome: CheckOutcome<unknown>) => unknown> = {},
  result?: ExchangeResult,
): Promise<Breach | undefined> {
  // An invariant that reads the history can tell any two situations apart, so the search must do the same.
  const watched = <Shown extends object>(shown: Shown): Shown => {
    const copy = { ...shown };
    for (const [field, value] of Object.entries(shown)) {
      const get = (): unknown => {
        repertoire.noteHistoryRead();
        return value;
      };
      if (!STANDING.includes(field)) Object.defineProperty(copy, field, { get });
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

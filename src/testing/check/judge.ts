import { messageOf } from '../../history/json.ts';
import type { ExchangeResult } from '../../ledger/result.ts';
import { BUILT_IN } from './built-in.ts';
import type { CheckOutcome } from './options.ts';
import type { Surroundings } from './process.ts';

/** An invariant that does not hold. */
export interface Breach {
  invariant: string;
  detail?: string;
  cause?: unknown;
}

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
  // An invariant that reads the history can tell more situations apart, so the search must do the same.
  const watched = <Shown extends object>(shown: Shown, fields: readonly (keyof Shown)[]): Shown =>
    fields.reduce(
      (copy, field) => {
        const get = (): unknown => {
          repertoire.noteHistoryJudged();
          return shown[field];
        };
        return Object.defineProperty(copy, field, { get });
      },
      { ...shown },
    );
  const step = { world, workflow: workflow?.state, events: trace.events, requests: model.api.requests };
  const shown = result ? { ...step, result: watched(result, ['messages']) } : step;
  const outcome = watched(shown as CheckOutcome<unknown>, ['events', 'requests']);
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

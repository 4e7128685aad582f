import type { Fact } from './fact.ts';
import type { Ledger } from './ledger.ts';
import { patched } from './patch.ts';
import type { WorkflowState } from './workflow.ts';

/** Edits the fold's own copy of a ledger. The state is read from the facts, and the host's machine is never asked. */
export function applyWorkflowFact(ledger: Ledger, fact: Extract<Fact, { type: `workflow_${string}` }>): void {
  const { id } = fact;
  if (fact.type === 'workflow_changed') {
    ledger.workflow = patched(ledger.workflow, fact.patch) as WorkflowState;
    if (fact.index !== undefined)
      ledger.round = { ...ledger.round, inFlight: { index: fact.index, input: fact.event.input } };
    // Between two Exchanges no event waits, and a repeated id is found in the log.
    if (!fact.isHosts || fact.isIdle) return;
  }
  // The host's events are judged in order, so a verdict is on the oldest that waits, whose id is known already.
  if (id !== undefined && id !== ledger.waitingEvents[0]?.id) ledger.eventIds = ledger.eventIds.concat(id);
  ledger.waitingEvents =
    fact.type === 'workflow_event_queued'
      ? ledger.waitingEvents.concat({ event: fact.event, id })
      : ledger.waitingEvents.slice(1);
}

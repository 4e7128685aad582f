import type { Fact } from '../ledger/fact.ts';
import { withFacts } from '../ledger/fold.ts';
import type { WorkflowEvent, WorkflowState } from '../ledger/workflow.ts';
import type { Governor } from '../workflow/governor.ts';
import { workflowFacts } from '../workflow/opening.ts';
import type { Log } from './log/log.ts';
import { originOf, signed, toRecords } from './log/record.ts';

/**
 * Gives a host's event to the workflow of a conversation that is between Exchanges. It takes no lease: the append is
 * fenced by the log's length, and rejects with `store_conflict` if anything has come first.
 */
export async function sendWhileIdle(log: Log, governor: Governor, event: WorkflowEvent, id: string): Promise<boolean> {
  const { connection, records, state } = log;
  const facts = workflowFacts(governor, state.ledger.workflow);
  const patch = governor.advance(withFacts(state.ledger, facts).workflow as WorkflowState, event);
  if (!patch) return false;
  facts.push({ type: 'workflow_changed', event, patch, isHosts: true, id });
  const entries = facts.map((fact) => signed({ ...fact, isIdle: true } as Fact));
  await connection.append(records.length, toRecords(entries, records.length), originOf(records));
  return true;
}

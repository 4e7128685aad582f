import type { Fact } from '../../ledger/fact.ts';
import { withFacts } from '../../ledger/fold.ts';
import { emptyLedger } from '../../ledger/ledger.ts';
import type { WorkflowEvent, WorkflowState } from '../../ledger/workflow.ts';
import type { Governor } from '../../workflow/governor.ts';
import { workflowFacts } from '../../workflow/opening.ts';
import type { Connection } from '../connection/connection.ts';
import { unknownConversation, unlessConflict } from '../errors.ts';
import { WorkflowLog } from '../log/workflow-log.ts';
import { Sender } from './sender.ts';

/** A host's event for a workflow. One whose `id` has been taken is not taken again. */
export interface SentEvent {
  event: WorkflowEvent;
  id: string;
}

/** Whether a stored conversation's workflow took an event. `readInbox` is called if its Exchange has no owner. */
export async function sendEvent(
  connection: Connection,
  governor: Governor,
  { event, id }: SentEvent,
  readInbox?: () => Promise<void>,
): Promise<boolean> {
  for (;;) {
    const log = await WorkflowLog.load(connection);
    const { origin, start, last } = log;
    if (!origin || !start) throw unknownConversation(connection.id);
    const command = { type: 'workflow', event, id: attemptId(log, id) } as const;
    if (log.accepted.has(command.id)) return true;
    const isTaken = await unlessConflict(
      last?.status === 'idle'
        ? sendWhileIdle(connection, log, governor, command)
        : new Sender(connection, origin, [start]).send(command, { readInbox }),
    );
    if (isTaken !== undefined) return isTaken;
  }
}

/** Whether the event with this id was taken, or is stored until a governed call ends. */
export async function hasEvent(connection: Connection, id: string): Promise<boolean> {
  const log = await WorkflowLog.load(connection);
  return log.accepted.has(attemptId(log, id));
}

/** An event that was refused may be sent again, so each attempt has an id of its own, which its repeats share. */
function attemptId({ accepted }: WorkflowLog, id: string): string {
  let attempt = 1;
  while (accepted.get(`${attempt}:${id}`) === false) attempt++;
  return `${attempt}:${id}`;
}

/** Between two Exchanges there is no owner, so the sender advances the workflow itself. It needs no lease for one append. */
async function sendWhileIdle(
  connection: Connection,
  { workflow, length, origin }: WorkflowLog,
  governor: Governor,
  { event, id }: SentEvent,
): Promise<boolean> {
  const begun = workflowFacts(governor, workflow);
  const patch = governor.advance(workflow ?? (withFacts(emptyLedger(), begun).workflow as WorkflowState), event);
  if (!patch) return false;
  const facts = [...begun, { type: 'workflow_changed', event, patch, isHosts: true, id }];
  await connection.appendFirst(
    length,
    facts.map((fact) => ({ ...fact, isIdle: true }) as Fact),
    origin,
  );
  return true;
}

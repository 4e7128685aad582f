import type { ExchangeResult } from '../ledger/result.ts';
import { resultOf } from '../ledger/summary.ts';
import type { WorkflowEvent } from '../ledger/workflow.ts';
import type { Connection } from '../store/connection/connection.ts';
import { ConversationError } from '../store/errors.ts';
import { sendWhileIdle } from '../store/idle-event.ts';
import { verdictOn } from '../store/inbox/command-status.ts';
import type { Command } from '../store/inbox/messages.ts';
import { Sender } from '../store/inbox/sender.ts';
import { Log } from '../store/log/log.ts';
import type { Governor } from '../workflow/governor.ts';
import { ExchangeError } from './exchange-error.ts';

/** Whether a stored conversation's workflow took a host's event. `visit` reads the inbox of an Exchange with no owner. */
export async function sendEvent(
  connection: Connection,
  governor: Governor,
  { event, id }: { event: WorkflowEvent; id: string },
  visit: () => Promise<void>,
): Promise<boolean> {
  for (;;) {
    const log = (await Log.load(connection)).mustExist();
    try {
      if (hasEvent(log, event, id)) return true;
      const command = attemptAt(log, event, id);
      if (log.status === 'idle') return await sendWhileIdle(log, governor, event, command.id);
      const isTaken = await new Sender(connection, log.records).send(command, { visit });
      if (isTaken !== undefined) return isTaken;
    } catch (cause) {
      if (!(cause instanceof ConversationError)) throw cause;
      if (cause.code === 'store_conflict') continue;
      if (cause.code !== 'workflow_error') throw cause;
      const error = { code: cause.code, message: cause.message };
      const result = resultOf({ ...log.state.ledger, stopReason: 'error', error }, undefined, connection.id);
      throw new ExchangeError(result as ExchangeResult & { stopReason: 'error' }, cause);
    }
  }
}

/** Whether a log shows that the event with this id was taken, or is stored until a governed call ends. */
export function hasEvent(log: Log, event: WorkflowEvent, id: string): boolean {
  return verdictOn(log.records, attemptAt(log, event, id)) !== undefined;
}

/** An event that was refused may be sent again, so each attempt has an id of its own, which its repeats share. */
function attemptAt({ records }: Log, event: WorkflowEvent, id: string): Extract<Command, { type: 'workflow' }> {
  const refused = new Set(records.map((record) => record.type === 'workflow_event_refused' && record.id));
  let attempt = 1;
  while (refused.has(`${attempt}:${id}`)) attempt++;
  return { type: 'workflow', event, id: `${attempt}:${id}` };
}

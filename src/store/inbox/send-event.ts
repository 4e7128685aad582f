import type { Fact } from '../../ledger/fact.ts';
import { withFacts } from '../../ledger/fold.ts';
import { emptyLedger } from '../../ledger/ledger.ts';
import type { WorkflowEvent, WorkflowState } from '../../ledger/workflow.ts';
import { Queue } from '../../queue.ts';
import type { Governor } from '../../workflow/governor.ts';
import { workflowFacts } from '../../workflow/opening.ts';
import type { Connection } from '../connection/connection.ts';
import { unknownConversation, unlessConflict } from '../errors.ts';
import type { LogRecord } from '../log/record.ts';
import { WorkflowLog } from '../log/workflow-log.ts';
import type { Store } from '../store.ts';
import type { Command } from './messages.ts';
import { Sender } from './sender.ts';

/** A host's event for a workflow. One whose `id` has been taken is not taken again. */
export interface SentEvent {
  event: WorkflowEvent;
  id: string;
}

/** What the events that this process is sending to one conversation share, so that they neither race nor read the same records. */
interface Channel {
  /** How many are under way. */
  events: number;
  queue: Queue;
  /** For the unfinished Exchange that begins with `start`. */
  exchange?: { start: LogRecord; sender: Sender };
}

const channelsByStore = new WeakMap<Store, Map<string, Channel>>();

/** Whether a stored conversation's workflow took an event. `readInbox` is called if its Exchange has no owner. */
export async function sendEvent(
  connection: Connection,
  governor: Governor,
  sent: SentEvent,
  readInbox?: () => Promise<void>,
): Promise<boolean> {
  const { store, id } = connection;
  const channels = channelsByStore.get(store) ?? new Map<string, Channel>();
  // If the store is away, the events that wait fail with the first, and not one deadline after another.
  const channel = channels.get(id) ?? { events: 0, queue: new Queue((error) => Object(error).code === 'store_failed') };
  channelsByStore.set(store, channels.set(id, channel));
  channel.events++;
  try {
    for (;;) {
      const step = await channel.queue.add(() => judgeOrAddress(connection, governor, sent, channel));
      if (typeof step === 'boolean') return step;
      // The owner's verdict is awaited outside the queue, since it may wait for a call that sends an event itself.
      const isTaken = await unlessConflict(step.sender.send(step.command, { readInbox }));
      if (isTaken !== undefined) return isTaken;
    }
  } finally {
    if (--channel.events === 0) channels.delete(id);
  }
}

/** Whether the event was taken, or the way to send it if that is for an Exchange to say. */
async function judgeOrAddress(
  connection: Connection,
  governor: Governor,
  { event, id }: SentEvent,
  channel: Channel,
): Promise<boolean | { sender: Sender; command: Command }> {
  for (;;) {
    const log = await WorkflowLog.load(connection);
    const { origin, start, last } = log;
    if (!origin || !start || !last) throw unknownConversation(connection.id);
    const command = { type: 'workflow', event, id: attemptId(log, id) } as const;
    if (log.accepted.has(command.id)) return true;
    if (last.status !== 'idle') {
      // The records up to `last` say nothing of this event, so the sender need not read them.
      if (channel.exchange?.start !== start)
        channel.exchange = { start, sender: new Sender(connection, origin, [start, last], { posts: channel.queue }) };
      return { sender: channel.exchange.sender, command };
    }
    const isTaken = await unlessConflict(sendWhileIdle(connection, log, governor, command));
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

import type { Message } from '../../history/message.ts';
import { continuable } from '../../ledger/ending.ts';
import { type Ledger, pendingApprovals, pendingResults } from '../../ledger/ledger.ts';
import type { ApprovalRequest, ResultRequest } from '../../ledger/result.ts';
import type { WorkflowState } from '../../ledger/workflow.ts';
import { copied } from '../../to-host.ts';
import { Transcript, type TranscriptEntry } from '../../view/transcript.ts';
import type { Connection } from '../connection/connection.ts';
import { replacedIn } from '../going-back/replace.ts';
import type { ConversationStatus } from '../store.ts';
import { type PastEvent, replayEvents } from './past-events.ts';
import type { LogRecord } from './record.ts';

/** A stored conversation at rest. An unknown id reads as an idle one with nothing in it. */
export interface Conversation<State = WorkflowState> {
  status: ConversationStatus;
  /** The latest Exchange. */
  exchangeId: string | null;
  /** What the model would be sent, as if the Exchange ended now. */
  messages: Message[];
  /** What people would be shown. It keeps what compaction removed. */
  transcript: TranscriptEntry[];
  pendingApprovals: ApprovalRequest[];
  pendingResults: ResultRequest[];
  /** Where its workflow stands, if it has one. */
  workflow?: State;
}

/** What a log shows, and the ledger that it adds up to. */
export function replayTranscript(
  id: string,
  records: readonly LogRecord[],
): { transcript: TranscriptEntry[]; ledger: Ledger } {
  const transcript = new Transcript();
  for (const record of records) if (record.type === 'history_imported') transcript.addHistory(record.messages);
  const replaced = replacedIn(records);
  let isShown = true;
  function hear({ event }: PastEvent): void {
    if (event.parentToolCallId === undefined) isShown = !replaced.has(event.exchangeId);
    if (isShown) transcript.add(event);
  }
  const { ledger } = replayEvents(id, records, hear, { results: false });
  let exchangeId = '';
  for (const record of records) {
    if (record.type === 'exchange_started') exchangeId = record.exchangeId;
    if (record.type === 'exchange_ended') transcript.setStopReason(exchangeId, record.stopReason);
  }
  if (ledger.stopReason === 'suspended') transcript.setStopReason(exchangeId, 'suspended');
  return { transcript: transcript.entries(), ledger };
}

export async function loadConversation(connection: Connection): Promise<Conversation> {
  const records = await connection.load();
  const { transcript, ledger } = replayTranscript(connection.id, records);
  return copied({
    status: records.at(-1)?.status ?? 'idle',
    exchangeId: ledger.exchangeId || null,
    messages: continuable(ledger),
    transcript,
    pendingApprovals: pendingApprovals(ledger),
    pendingResults: pendingResults(ledger),
    ...(ledger.workflow && { workflow: ledger.workflow }),
  });
}

import type { Message } from '../history/message.ts';
import { type Ledger, pendingApprovals } from '../ledger/ledger.ts';
import type { ApprovalRequest } from '../ledger/result.ts';
import { continuable } from '../ledger/summary.ts';
import { copied } from '../to-host.ts';
import { Transcript, type TranscriptEntry } from '../view/transcript.ts';
import { loadLog, mustExist, recordsThrough } from './claim.ts';
import { ConversationError } from './errors.ts';
import { replayEvents } from './events.ts';
import type { LogRecord } from './record.ts';
import { originOf } from './record.ts';
import { isConflict, loadRecords, storeError } from './replay.ts';
import type { ConversationStatus, Store } from './store.ts';

/** A stored conversation at rest. An unknown id reads as an idle one with nothing in it. */
export interface Conversation {
  status: ConversationStatus;
  /** The latest Exchange. */
  exchangeId: string | null;
  /** What the model would be sent, as if the Exchange ended now. */
  messages: Message[];
  /** What people would be shown. It keeps what compaction removed. */
  transcript: TranscriptEntry[];
  pendingApprovals: ApprovalRequest[];
}

/** What a log shows, and the ledger that it adds up to. */
export function readLog(id: string, records: readonly LogRecord[]): { transcript: TranscriptEntry[]; ledger: Ledger } {
  const transcript = new Transcript();
  for (const record of records) if (record.type === 'history_imported') transcript.addHistory(record.messages);
  const { ledger } = replayEvents(id, records, ({ event }) => transcript.add(event), { results: false });
  return { transcript: transcript.entries(), ledger };
}

export async function loadConversation(store: Store, id: string): Promise<Conversation> {
  const records = await loadRecords(store, id);
  const { transcript, ledger } = readLog(id, records);
  return copied({
    status: records.at(-1)?.status ?? 'idle',
    exchangeId: ledger.exchangeId || null,
    messages: continuable(ledger),
    transcript,
    pendingApprovals: pendingApprovals(ledger),
  });
}

export async function forkConversation(
  store: Store,
  id: string,
  at: string | undefined,
  forkId: string,
): Promise<string> {
  const records = recordsThrough(mustExist(await loadLog(store, id)), at);
  try {
    await store.append(forkId, 0, records as never, originOf(records));
  } catch (cause) {
    if (!isConflict(cause)) throw storeError(forkId, 'write', cause);
    throw new ConversationError(
      'store_conflict',
      `Conversation ${JSON.stringify(forkId)} already exists. Fork to another id.`,
      { cause },
    );
  }
  return forkId;
}

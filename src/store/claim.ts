import type { Fact } from '../ledger/fact.ts';
import { type Ledger, pendingApproval, pendingApprovals } from '../ledger/ledger.ts';
import type { Decision } from '../ledger/result.ts';
import type { Prefix } from '../model/request.ts';
import { ConversationError } from './errors.ts';
import { type Journal, POLL_MS, StoreJournal } from './journal.ts';
import { type Entry, type LogRecord, originOf, toRecords } from './record.ts';
import { isConflict, loadRecords, type Replay, replay, storeError } from './replay.ts';
import type { Store } from './store.ts';

const PROBE_WAIT_MS = POLL_MS * 2.5;
const PROBE_STEP_MS = 50;

/** A conversation as it was loaded. */
export interface Log {
  store: Store;
  id: string;
  records: LogRecord[];
  state: Replay;
}

/** The right to write to a conversation, until someone else claims it. An Exchange that is over needs none. */
export interface Claim {
  ledger: Ledger;
  prefix: Prefix | undefined;
  journal?: Journal;
}

export async function loadLog(store: Store, id: string): Promise<Log> {
  const records = await loadRecords(store, id);
  return { store, id, records, state: replay(id, records) };
}

export function isUnfinished({ records }: Log): boolean {
  return records.length > 0 && records.at(-1)?.status !== 'idle';
}

export function hasExchange({ records }: Log, exchangeId: string): boolean {
  return records.some((record) => record.type === 'exchange_started' && record.exchangeId === exchangeId);
}

export function mustExist(log: Log): Log {
  if (log.records.length > 0) return log;
  throw new ConversationError(
    'unknown_conversation',
    `The store has no conversation ${JSON.stringify(log.id)}. Begin one with start().`,
  );
}

/** The records up to the end of an Exchange, or up to the end of the last finished one. */
export function recordsThrough({ id, records }: Log, exchangeId: string | undefined): LogRecord[] {
  const start = records.findIndex((record) => record.type === 'exchange_started' && record.exchangeId === exchangeId);
  const end =
    exchangeId === undefined
      ? records.findLastIndex(({ status }) => status === 'idle')
      : records.findIndex(({ status }, position) => start >= 0 && position > start && status === 'idle');
  if (end >= 0) return records.slice(0, end + 1);
  throw new ConversationError(
    'unknown_exchange',
    `Conversation ${JSON.stringify(id)} has no finished Exchange${exchangeId ? ` ${JSON.stringify(exchangeId)}` : ''}.`,
  );
}

/** Writes the first records of a new Exchange. `facts` end with its `exchange_started`. */
export function claimToStart(log: Log, facts: Fact[], prefix: Prefix, adopt: boolean): Promise<Claim> {
  const { id, state } = log;
  if (isUnfinished(log)) {
    const mend = 'Call resume() to finish it, or pass `supersede: true` to abort it.';
    throw new ConversationError(
      'conversation_busy',
      `Conversation ${JSON.stringify(id)} has an unfinished Exchange. ${mend}`,
    );
  }
  const isChanged = adopt && state.prefix !== undefined && JSON.stringify(state.prefix) !== JSON.stringify(prefix);
  const entries: Entry[] = !state.prefix || isChanged ? [{ type: 'prefix_set', ...prefix }] : [];
  if (isChanged) entries.push({ type: 'thinking_dropped' });
  // The container holds the files that the conversation's code has written.
  const { container } = state.ledger;
  for (const fact of facts) entries.push(container && fact.type === 'exchange_started' ? { ...fact, container } : fact);
  return claim(log, entries);
}

/** Takes over an unfinished Exchange. A finished one is returned as it ended. */
export async function claimToResume(log: Log, decisions: readonly Decision[]): Promise<Claim> {
  checkDecisions(mustExist(log), decisions);
  if (!isUnfinished(log)) return { ledger: log.state.ledger, prefix: log.state.prefix };
  return claim(couldDisturb(log, decisions) ? await probe(log) : log, [{ type: 'exchange_resumed' }]);
}

/** Takes over an unfinished Exchange in order to abort it. Its owner may be writing, so this tries more than once. */
export async function claimToStop(log: Log, tries = 20): Promise<Claim> {
  if (!isUnfinished(mustExist(log))) return { ledger: log.state.ledger, prefix: log.state.prefix };
  try {
    return await claim(log, [{ type: 'exchange_resumed' }, { type: 'abort_requested' }]);
  } catch (error) {
    if (tries === 1 || !isConflict((error as Error).cause)) throw error;
    return claimToStop(await loadLog(log.store, log.id), tries - 1);
  }
}

async function claim(log: Log, entries: Entry[]): Promise<Claim> {
  const { store, id, records, state } = log;
  const origin = await append(log, entries);
  for (const entry of entries) state.add(entry);
  return {
    ledger: state.ledger,
    prefix: state.prefix,
    journal: new StoreJournal(store, id, origin, records.length + entries.length, state),
  };
}

/** Gives the log's origin, which the first append sets. */
async function append({ store, id, records }: Log, entries: Entry[]): Promise<string> {
  const added = toRecords(entries, records.length);
  const origin = originOf(records.length > 0 ? records : added);
  try {
    await store.append(id, records.length, added, origin);
    return origin;
  } catch (error) {
    throw storeError(id, 'write', error);
  }
}

function checkDecisions({ records, state: { ledger } }: Log, decisions: readonly Decision[]): void {
  const made = new Map(
    records.flatMap((record) =>
      record.type === 'approval_decided' ? [[record.decision.toolCallId, record.decision.approved]] : [],
    ),
  );
  const fresh = decisions.filter(({ toolCallId }) => !pendingApproval(ledger, toolCallId));
  const contrary = fresh.find(({ toolCallId, approved }) => made.get(toolCallId) === !approved);
  if (contrary) {
    const message = `Call ${JSON.stringify(contrary.toolCallId)} was already ${contrary.approved ? 'denied' : 'approved'}, and the first decision stands.`;
    throw new ConversationError('already_decided', message);
  }
  const unknown = fresh.find(({ toolCallId }) => !made.has(toolCallId));
  if (!unknown) return;
  const pending = pendingApprovals(ledger).map(({ toolCallId }) => toolCallId);
  const others = pending.length > 0 ? `These do: ${pending.join(', ')}.` : 'None does.';
  throw new ConversationError(
    'unknown_tool_call',
    `No call ${JSON.stringify(unknown.toolCallId)} awaits approval. ${others}`,
  );
}

/** A second approver, or a second click, must not take a conversation from the process that is acting on the first. */
function couldDisturb({ state: { ledger } }: Log, decisions: readonly Decision[]): boolean {
  if (decisions.length === 0 || ledger.stopReason === 'suspended') return false;
  return (
    ledger.round.states.includes('started') || !decisions.some(({ toolCallId }) => pendingApproval(ledger, toolCallId))
  );
}

/** Asks, through the log, whether the Exchange's process lives. Resolves only if nothing answers. */
async function probe(log: Log): Promise<Log> {
  const { store, id } = log;
  await append(log, [{ type: 'probe' }]);
  let records = await loadRecords(store, id);
  for (
    let waited = 0;
    records.slice(log.records.length).every(({ type }) => type === 'probe');
    waited += PROBE_STEP_MS
  ) {
    if (waited >= PROBE_WAIT_MS) return { ...log, records };
    await new Promise((resolve) => setTimeout(resolve, PROBE_STEP_MS));
    records = await store.append(id, records.length, []).then(
      () => records,
      () => loadRecords(store, id),
    );
  }
  const message = `Conversation ${JSON.stringify(id)} is running elsewhere, so these decisions changed nothing. Load it to see where it stands.`;
  throw new ConversationError('conversation_busy', message);
}

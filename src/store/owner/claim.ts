import { retiredToolFacts } from '../../api/prefix.ts';
import type { Prefix } from '../../api/request.ts';
import type { Message } from '../../history/message.ts';
import type { Fact } from '../../ledger/fact.ts';
import { withFacts } from '../../ledger/fold.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { ConversationError } from '../errors.ts';
import type { Log } from '../log/log.ts';
import type { Entry } from '../log/record.ts';
import type { OwnerJournal } from './journal.ts';
import { Owner } from './owner.ts';

/** An Exchange as it stands. It has a journal if this process is to run it. */
export interface Claim {
  ledger: Ledger;
  prefix: Prefix | undefined;
  journal?: OwnerJournal;
  /** What ended the following, if the ledger's error is not the Exchange's own. */
  cause?: ConversationError;
}

/** Writes the first records of a new Exchange. `facts` begin with any replacement, and end with its `exchange_started`. */
export function claimToStart(log: Log, facts: Fact[], prefix: Prefix, adopt: boolean): Promise<Claim> {
  const { connection, state } = log;
  if (log.status !== 'idle') {
    const advice = 'Call resume() to finish it, or pass `supersede: true` to abort it.';
    throw new ConversationError(
      'conversation_busy',
      `Conversation ${JSON.stringify(connection.id)} has an unfinished Exchange. ${advice}`,
    );
  }
  const before = facts.filter(({ type }) => type === 'exchanges_replaced');
  const { messages } = withFacts(state.ledger, before);
  const kept = adopt ? prefix : (state.prefix ?? prefix);
  const entries: Entry[] = [...before, ...adopting(state.prefix, kept, messages)];
  // The container holds the files that the conversation's code has written. A log of version 1 may be a fork that
  // still names its original's, so that one is not used.
  const container = log.records[log.latestStart]?.v === 1 ? null : state.ledger.container;
  for (const fact of facts.slice(before.length))
    entries.push(container && fact.type === 'exchange_started' ? { ...fact, container } : fact);
  return claim(log, entries, false);
}

/** The records that put a history under another `system` and other tools, if they are others. */
export function adopting(old: Prefix | undefined, prefix: Prefix, messages: readonly Message[]): Entry[] {
  const set: Entry = { type: 'prefix_set', ...prefix };
  if (!old) return [set];
  const isChanged = JSON.stringify(old) !== JSON.stringify(prefix);
  return [...(isChanged ? [set, { type: 'thinking_dropped' } as const] : []), ...retiredToolFacts(messages, prefix)];
}

/** Becomes the owner by appending `entries`. Rejects with `store_conflict` if the log has grown, or a lease is in the way. */
export async function claim(log: Log, entries: Entry[], ifLapsed: boolean): Promise<Claim> {
  const { connection, records, state } = log;
  const isNew = records.length === 0;
  // The inbox of an idle conversation can hold only late results, so it is polled while the claim is written.
  const early = isNew || log.status !== 'idle' ? undefined : connection.standing();
  early?.catch(() => {});
  const lease = { ms: connection.leaseMs, ifLapsed };
  log.add(await connection.appendFirst(records.length, entries, isNew ? undefined : log.origin, lease));
  const journal = new Owner(log);
  // Any other is polled after the claim, since a sender that saw no owner was told that the next one would get its command.
  if (!isNew) await journal.readInbox(log, early ?? connection.standing());
  return { ledger: state.ledger, prefix: state.prefix, journal };
}

import { messageOf } from '../../thrown.ts';
import { ConversationError, isConflict } from '../errors.ts';
import type { Message } from '../inbox/messages.ts';
import { type Entry, type LogRecord, originOf, readRecord, toRecords, withWriterId } from '../log/record.ts';
import {
  type ConversationStanding,
  DEFAULT_LEASE_MS,
  type InboxMessage,
  type LeaseRequest,
  type Store,
  type StoredRecord,
} from '../store.ts';
import { Poller } from './poller.ts';
import { type RetryLimits, withRetries } from './retry.ts';

/** However short the lease, a slow store gets this long to answer. */
const SHORTEST_DEADLINE_MS = 3000;
const KEEP_POSTING_MS = 3_600_000;

/** False if the log of this origin has been deleted, even if another has its id now. */
export function isSameLog(standing: ConversationStanding, origin: string): boolean {
  return standing.length > 0 && (standing.origin === '' || standing.origin === origin);
}

/** One conversation in a store. Every call has a deadline, is tried again, and fails with a `ConversationError`. */
export class Connection {
  readonly store: Store;
  readonly id: string;
  readonly leaseMs: number;
  readonly poller: Poller;
  readonly #limits: RetryLimits;

  constructor(store: Store, id: string, leaseMs = DEFAULT_LEASE_MS) {
    this.store = store;
    this.id = id;
    this.leaseMs = leaseMs;
    this.poller = Poller.of(store);
    this.#limits = { retryMs: leaseMs, deadlineMs: Math.max(leaseMs, SHORTEST_DEADLINE_MS) };
  }

  /** The log from a position on. A caller waits for it and has nothing to lose yet, so a store that fails is given less time. */
  load(from = 0): Promise<LogRecord[]> {
    return this.#records(from, { ...this.#limits, retryMs: this.leaseMs / 5 });
  }

  /** Like `load`, but tries for longer, since its caller would lose work in progress. */
  loadMore(position: number): Promise<LogRecord[]> {
    return this.#records(position, this.#limits);
  }

  /** An attempt whose reply was lost conflicts with its own repeat, so a conflict counts only if the records are not there. */
  append(length: number, records: readonly StoredRecord[], origin: string, lease?: LeaseRequest): Promise<void> {
    const { store, id } = this;
    return this.#call('write', async () => {
      try {
        await store.append(id, length, records, origin, lease);
      } catch (error) {
        if (!isConflict(error)) throw error;
        const found = (await store.load(id, length)).slice(0, records.length);
        if (JSON.stringify(found) !== JSON.stringify(records)) throw error;
      }
    });
  }

  /** A process's first append, in which it may race with others. Without an `origin`, it begins the log. */
  async appendFirst(length: number, entries: Entry[], origin?: string, lease?: LeaseRequest): Promise<StoredRecord[]> {
    const records = toRecords(entries.with(0, withWriterId(entries[0] as Entry)), length);
    await this.append(length, records, origin ?? originOf(records), lease);
    return records;
  }

  /** Asks at once, in a query of its own. */
  standing(): Promise<ConversationStanding> {
    return this.#call('read', async () => (await this.store.poll([this.id]))[0] as ConversationStanding);
  }

  /** Waits for a poll that the whole process shares. One that only repeats `known` is skipped. */
  nextStanding(known?: ConversationStanding): Promise<ConversationStanding> {
    return this.#call('read', () => this.poller.next(this.id, known));
  }

  post(message: Message): Promise<void> {
    return this.#call('write', () => this.store.post(this.id, message as unknown as InboxMessage));
  }

  /** Keeps trying for an hour to post a message, unless its log has been deleted. Never rejects. */
  async postEventually(message: Message, origin: string): Promise<void> {
    for (const deadline = performance.now() + KEEP_POSTING_MS; ; ) {
      try {
        if (isSameLog(await this.standing(), origin)) await this.post(message);
        return;
      } catch (error) {
        if (performance.now() > deadline) return console.error(`turnchart: a ${message.type} was lost.`, error);
        // Between rounds, a process that has nothing else to do may exit.
        await new Promise((resolve) => setTimeout(resolve, 1000).unref?.());
      }
    }
  }

  async read(keys: readonly string[]): Promise<Message[]> {
    return keys.length === 0 ? [] : ((await this.#call('read', () => this.store.read(this.id, keys))) as Message[]);
  }

  /** Nothing depends on this: the next owner clears whatever is left over. */
  async discard(keys: readonly string[]): Promise<void> {
    if (keys.length > 0) await this.#once(() => this.store.discard(this.id, keys));
  }

  /** Spares the next owner the wait for the lease to lapse, if the store answers. */
  giveUpLease(length: number): Promise<void> {
    return this.#once(() => this.store.renew([{ id: this.id, length, ms: 0 }]));
  }

  async #records(from: number, limits: RetryLimits): Promise<LogRecord[]> {
    const records = await this.#call('read', () => this.store.load(this.id, from), limits);
    return records.map((record, offset) => readRecord(this.id, record, from + offset));
  }

  #call<Result>(verb: 'read' | 'write', call: () => Promise<Result>, limits = this.#limits): Promise<Result> {
    return withRetries(call, limits).catch((error) => Promise.reject(storeError(this.id, verb, error)));
  }

  async #once(call: () => Promise<void>): Promise<void> {
    await Promise.resolve()
      .then(call)
      .catch(() => {});
  }
}

export function storeError(id: string, verb: 'read' | 'write', cause: unknown): ConversationError {
  const conversation = `conversation ${JSON.stringify(id)}`;
  if (isConflict(cause))
    return new ConversationError(
      'store_conflict',
      `Another writer changed ${conversation} first, so this one stopped. Load it to see where it stands.`,
      { cause },
    );
  const advice = verb === 'write' ? ' Nothing more was started. Call resume() once the store works.' : '';
  return new ConversationError(
    'store_failed',
    `The store could not ${verb} ${conversation}: ${messageOf(cause).replace(/\.?$/, '.')}${advice}`,
    { cause },
  );
}

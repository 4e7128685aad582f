import type { Message } from '../inbox/messages.ts';
import { type LogRecord, readRecord } from '../log/record.ts';
import { isConflict, storeError } from '../log/replay.ts';
import {
  type ConversationStanding,
  DEFAULT_LEASE_MS,
  type InboxMessage,
  type LeaseRequest,
  type Store,
  type StoredRecord,
} from '../store.ts';
import { Keeper } from './poller.ts';
import { type Patience, persist } from './retry.ts';

/** However short the lease, a slow store gets this long to answer. */
const SHORTEST_DEADLINE_MS = 3000;
const BEQUEST_MS = 3_600_000;

/** False if the log of this origin has been deleted, even if another has its id now. */
export function isSameLog(standing: ConversationStanding, origin: string): boolean {
  return standing.length > 0 && (standing.origin === '' || standing.origin === origin);
}

/** One conversation in a store. Every call has a deadline, is tried again, and fails with a `ConversationError`. */
export class Connection {
  readonly store: Store;
  readonly id: string;
  readonly leaseMs: number;
  readonly keeper: Keeper;
  readonly #patience: Patience;

  constructor(store: Store, id: string, leaseMs = DEFAULT_LEASE_MS) {
    this.store = store;
    this.id = id;
    this.leaseMs = leaseMs;
    this.keeper = Keeper.of(store);
    this.#patience = { retryMs: leaseMs, deadlineMs: Math.max(leaseMs, SHORTEST_DEADLINE_MS) };
  }

  /** The whole log. A caller waits for it and has nothing to lose yet, so a store that fails is given less time. */
  load(): Promise<LogRecord[]> {
    return this.#records(0, { ...this.#patience, retryMs: this.leaseMs / 5 });
  }

  loadFrom(position: number): Promise<LogRecord[]> {
    return this.#records(position, this.#patience);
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

  /** Asks at once, in a query of its own. */
  standing(): Promise<ConversationStanding> {
    return this.#call('read', async () => (await this.store.poll([this.id]))[0] as ConversationStanding);
  }

  /** Waits for the polls that the whole process shares, while they repeat what is `known`. */
  nextStanding(known?: ConversationStanding): Promise<ConversationStanding> {
    return this.#call('read', () => this.keeper.next(this.id, known));
  }

  post(message: Message): Promise<void> {
    return this.#call('write', () => this.store.post(this.id, message as unknown as InboxMessage));
  }

  /** Posts what must not be lost, trying for an hour, unless its log has been deleted. Never rejects. */
  async bequeath(message: Message, origin: string): Promise<void> {
    for (const deadline = performance.now() + BEQUEST_MS; ; ) {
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

  async #records(from: number, patience: Patience): Promise<LogRecord[]> {
    const records = await this.#call('read', () => this.store.load(this.id, from), patience);
    return records.map((record, offset) => readRecord(this.id, record, from + offset));
  }

  #call<Result>(verb: 'read' | 'write', call: () => Promise<Result>, patience = this.#patience): Promise<Result> {
    return persist(call, patience).catch((error) => Promise.reject(storeError(this.id, verb, error)));
  }

  async #once(call: () => Promise<void>): Promise<void> {
    await Promise.resolve()
      .then(call)
      .catch(() => {});
  }
}

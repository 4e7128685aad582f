export const DEFAULT_LEASE_MS = 15_000;

/** `running` also covers an Exchange whose process died. Its lease tells the two apart. */
export type ConversationStatus = 'idle' | 'running' | 'suspended';

/** One entry of a conversation's log. A store keeps it as opaque JSON, and reads only `status`. */
export interface StoredRecord {
  /** The version of the record format. */
  v: number;
  type: string;
  /** The conversation's status once this record is its last. */
  status: ConversationStatus;
  [field: string]: unknown;
}

/** One message in a conversation's inbox. A store keeps it as opaque JSON, and reads only `key`. */
export interface InboxMessage {
  key: string;
  [field: string]: unknown;
}

/** The lease that an append asks for. */
export interface LeaseRequest {
  /** How long it holds, from the append and by the store's clock. */
  ms: number;
  /** Makes the append a conflict for as long as an earlier lease holds. */
  ifLapsed?: boolean;
}

/** A lease to renew. It belongs to whoever wrote last, so the length of the log proves whose it is. */
export interface LeaseRenewal {
  id: string;
  length: number;
  /** How long it holds from now. 0 gives it up. */
  ms: number;
}

/** Where a conversation stands, from `Store.poll`. */
export interface ConversationStanding {
  /** How many records its log holds. */
  length: number;
  /** The origin that created the log, or `''`. */
  origin: string;
  isLeased: boolean;
  /** The keys of the messages in its inbox, oldest first. */
  inbox: string[];
}

/** One row of `Store.list`. */
export interface ConversationSummary {
  id: string;
  status: ConversationStatus;
  /** The time of the last append by the store's clock, in milliseconds since 1970. */
  updatedAt: number;
}

/** Narrows, orders and pages `Store.list`. */
export interface ConversationFilter {
  status?: ConversationStatus;
  /** Literal text, not a pattern. */
  prefix?: string;
  /** True lists only the running conversations whose lease has lapsed, and false leaves those out. */
  orphaned?: boolean;
  /** By id, which is the default, or with the latest append first. */
  order?: 'id' | 'recent';
  limit?: number;
  /** The id of the last row of the page before. In `recent` order, that conversation must still exist. */
  after?: string;
}

/** For each conversation: an append-only log, a lease for the process that writes it, and an inbox for the others. */
export interface Store {
  /** The records from position `from` on, each with its keys in the order they were written. An unknown id has none. */
  load(id: string, from?: number): Promise<StoredRecord[]>;
  /**
   * Adds all of `records` durably, or none. Rejects with a `StoreConflictError` unless the log holds exactly
   * `expectedLength` records. With no records it only makes that check, and changes nothing.
   *
   * `origin` tells a log from a deleted one that had its id and length. Keep the one that created the log, and treat
   * an append that names another as a conflict. If either is missing, only the length counts.
   *
   * In the same write, `lease` replaces the conversation's lease. An append without one leaves it with none.
   */
  append(
    id: string,
    expectedLength: number,
    records: readonly StoredRecord[],
    origin?: string,
    lease?: LeaseRequest,
  ): Promise<void>;
  /** Renews each lease, even a lapsed one, if its log still has that length and the last append asked for a lease. */
  renew(leases: readonly LeaseRenewal[]): Promise<void>;
  /** Where each conversation stands, in the order of `ids`. This is called up to 15 times a second, so use one query. */
  poll(ids: readonly string[]): Promise<ConversationStanding[]>;
  /** Adds a message to the inbox durably, unless it holds one with that key. The conversation need not have a log. */
  post(id: string, message: InboxMessage): Promise<void>;
  /** The messages in the inbox that have these keys, oldest first. They stay there. */
  read(id: string, keys: readonly string[]): Promise<InboxMessage[]>;
  /** Removes messages from the inbox. An unknown key is no error. */
  discard(id: string, keys: readonly string[]): Promise<void>;
  /** The conversations that match. Ids under `.turnchart/` are bookkeeping: list them only by that prefix. */
  list(filter?: ConversationFilter): Promise<ConversationSummary[]>;
  /** Removes a conversation with its lease and its inbox. An unknown id is no error. */
  delete(id: string): Promise<void>;
}

/** What `Store.append` rejects with when another writer got there first. */
export class StoreConflictError extends Error {
  override readonly name = 'StoreConflictError';

  constructor(id: string, expectedLength: number) {
    super(`Conversation ${JSON.stringify(id)} no longer holds ${expectedLength} records: another writer changed it.`);
  }
}

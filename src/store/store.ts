/** `running` also covers an Exchange whose process died: a log cannot tell the two apart. */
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

/** One row of `Store.list`. */
export interface ConversationSummary {
  id: string;
  status: ConversationStatus;
}

/** Narrows `Store.list`. `prefix` is literal text, not a pattern. */
export interface ConversationFilter {
  status?: ConversationStatus;
  prefix?: string;
}

/** An append-only log of records per conversation. */
export interface Store {
  /** Every record in order, each with its keys in the order they were written. An unknown id gives none. */
  load(id: string): Promise<StoredRecord[]>;
  /**
   * Adds all of `records` durably, or none. Rejects with a `StoreConflictError` unless the log holds exactly
   * `expectedLength` records. With no records it only makes that check, and creates nothing.
   *
   * `origin` tells a log from a deleted one that had its id and length. Keep the one that created the log, and treat
   * an append that names another as a conflict. If either is missing, only the length counts.
   */
  append(id: string, expectedLength: number, records: readonly StoredRecord[], origin?: string): Promise<void>;
  /** The conversations that match, ordered by id. Ids under `.turnchart/` are bookkeeping: list them only by prefix. */
  list(filter?: ConversationFilter): Promise<ConversationSummary[]>;
  /** Removes a conversation. An unknown id is no error. */
  delete(id: string): Promise<void>;
}

/** What `Store.append` rejects with when another writer got there first. */
export class StoreConflictError extends Error {
  override readonly name = 'StoreConflictError';

  constructor(id: string, expectedLength: number) {
    super(`Conversation ${JSON.stringify(id)} no longer holds ${expectedLength} records: another writer changed it.`);
  }
}

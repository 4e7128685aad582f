import type { Connection } from '../connection/connection.ts';
import { ConversationError, unknownConversation } from '../errors.ts';
import type { ConversationStatus, StoredRecord } from '../store.ts';
import { type PastEvent, replayEvents } from './past-events.ts';
import { type LogRecord, originOf } from './record.ts';
import { type Replay, replay } from './replay.ts';

/** A conversation's records as far as this process has read them, and what they add up to. */
export class Log {
  readonly connection: Connection;
  readonly records: LogRecord[];
  readonly state: Replay;
  readonly #hear: ((past: PastEvent) => void) | undefined;

  static async load(connection: Connection): Promise<Log> {
    return new Log(connection, await connection.load());
  }

  /** `hear` gets the events of the records that are added later. */
  constructor(connection: Connection, records: LogRecord[], hear?: (past: PastEvent) => void) {
    this.#hear = hear;
    this.connection = connection;
    this.records = records;
    this.state = replay(connection.id, records);
  }

  get status(): ConversationStatus {
    return this.records.at(-1)?.status ?? 'idle';
  }

  get origin(): string {
    return originOf(this.records);
  }

  /** The position at which the latest Exchange starts, or -1. */
  get latestStart(): number {
    return this.records.findLastIndex(({ type }) => type === 'exchange_started');
  }

  /** Adds the records that come next. */
  add(added: readonly (LogRecord | StoredRecord)[]): void {
    const records = added as LogRecord[];
    if (this.#hear) replayEvents(this.connection.id, records, this.#hear, { from: this.state });
    else replay(this.connection.id, records, undefined, this.state);
    for (const record of records) this.records.push(record);
  }

  /** The position at which an Exchange starts, or -1. */
  startOf(exchangeId: string | undefined): number {
    return this.records.findIndex((record) => record.type === 'exchange_started' && record.exchangeId === exchangeId);
  }

  mustExist(): this {
    if (this.records.length > 0) return this;
    throw unknownConversation(this.connection.id);
  }

  /** The records up to the end of an Exchange, or up to the end of the last finished one. */
  recordsThrough(exchangeId: string | undefined): LogRecord[] {
    const { records, connection } = this;
    const start = this.startOf(exchangeId);
    const end =
      exchangeId === undefined
        ? records.findLastIndex(({ status }) => status === 'idle')
        : records.findIndex(({ status }, position) => start >= 0 && position > start && status === 'idle');
    if (end >= 0) return records.slice(0, end + 1);
    throw new ConversationError(
      'unknown_exchange',
      `Conversation ${JSON.stringify(connection.id)} has no finished Exchange${exchangeId ? ` ${JSON.stringify(exchangeId)}` : ''}.`,
    );
  }
}

/** The ids of the prompts and the steering that are in the history. */
export function enteredIds(records: readonly LogRecord[]): Set<string | undefined> {
  const entered = new Set<string | undefined>();
  let undelivered: (string | undefined)[] = [];
  for (const record of records) {
    if (record.type === 'exchange_started') {
      entered.add(record.exchangeId);
      undelivered = [record.exchangeId];
    }
    if (record.type === 'steering_accepted') undelivered.push(record.id);
    if (record.type === 'input_delivered') entered.add(undelivered.shift());
  }
  return entered;
}

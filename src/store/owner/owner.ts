import type { InboxEvent, Recovered } from '../../../machines/exchange/context.ts';
import type { Prompt } from '../../history/message.ts';
import type { ExchangeEvent } from '../../ledger/events.ts';
import { newId } from '../../new-id.ts';
import { type Connection, isSameLog, storeError } from '../connection/connection.ts';
import type { LeaseHolder } from '../connection/poller.ts';
import type { ConversationError } from '../errors.ts';
import { DraftWriter } from '../follower/drafts.ts';
import { keyOf, typeIn } from '../inbox/messages.ts';
import { type Delivery, Receiver } from '../inbox/receiver.ts';
import type { Log } from '../log/log.ts';
import { type Entry, innermost, statusAfter, toRecords } from '../log/record.ts';
import type { Replay } from '../log/replay.ts';
import { type ConversationStanding, type LeaseRenewal, StoreConflictError } from '../store.ts';
import type { Journal, OwnerJournal, RunningExchange } from './journal.ts';
import { nestedJournal } from './nested-journal.ts';

/** A call whose checks wait for nothing starts within this many microtasks of its reply, and the two share one write. */
const CHECK_MICROTASKS = 16;

/** The process that has claimed a log. It appends in order, one write at a time, each with all that has queued meanwhile. */
export class Owner implements OwnerJournal, LeaseHolder {
  failure: Journal['failure'];
  length: number;
  leavesRunning = false;
  readonly lostSteering: Prompt[] = [];
  readonly past: Replay;
  readonly connection: Connection;
  readonly #origin: string;
  readonly #exchangeId: string;
  readonly #receiver: Receiver;
  readonly #drafts: DraftWriter;
  #waiting: Delivery[] = [];
  #queued: Entry[] = [];
  #inFlight: Entry[] = [];
  #callbacks: (() => void)[] = [];
  #isWriting = false;
  /** The last entry has been queued, or the Exchange was stopped without one. */
  #isClosed = false;
  #exchange: RunningExchange | undefined;

  constructor({ connection, records, origin, state }: Log) {
    this.connection = connection;
    this.#origin = origin;
    this.#exchangeId = state.ledger.exchangeId;
    this.length = records.length;
    this.past = state;
    this.#receiver = new Receiver(connection, this.#exchangeId);
    this.#drafts = new DraftWriter(connection, this.length);
  }

  get lease(): LeaseRenewal {
    return { id: this.connection.id, length: this.length, ms: this.connection.leaseMs };
  }

  get waiting(): (InboxEvent | Recovered)[] {
    return this.#waiting.flatMap<InboxEvent | Recovered>(
      ({ event, result }) => event ?? (this.#isInFlight(result) ? result : []),
    );
  }

  /** The result of a governed call goes through the chart, which stores it in one write with the workflow's transition. */
  #isInFlight(entry: Entry | undefined): entry is Recovered {
    return entry?.type === 'tool_ended' && entry.index === this.past.ledger.round.inFlight?.index;
  }

  get isStreaming(): boolean {
    return this.#drafts.isStreaming;
  }

  /** Reads the inbox before the Exchange opens. A result that has come in time becomes its call's own. */
  async readInbox(log: Log, standing: Promise<ConversationStanding>): Promise<void> {
    try {
      this.#waiting = await this.#receiver.readWaiting((await standing).inbox, log.records);
      const results = this.#waiting.flatMap(({ result }) => (result && !this.#isInFlight(result) ? result : []));
      log.add(toRecords(results, this.length));
      this.write(results);
    } catch (error) {
      this.#fail(error as ConversationError);
    }
  }

  connect(exchange: RunningExchange): void {
    this.#exchange = exchange;
    if (this.failure) exchange.failStore(this.failure);
    else if (!this.#isClosed) this.connection.poller.hold(this);
    this.#discardWhenDurable(this.#waiting.splice(0).flatMap(({ spent }) => spent ?? []));
  }

  hear(event: ExchangeEvent): void {
    this.#drafts.hear(event);
  }

  write(entries: readonly Entry[]): void {
    if (this.failure) for (const entry of entries) this.#noteLost(entry);
    for (const entry of entries) {
      if (this.#isClosed || this.failure) break;
      if (this.leavesRunning && entry.type === 'exchange_suspended') break;
      this.#isClosed = statusAfter(entry) !== 'running';
      this.#queued.push(entry);
      if (entry.type === 'notified') this.#discardWhenDurable([entry.id]);
      if (entry.type === 'result_judged' && entry.id?.startsWith(keyOf('result', '')))
        this.#discardWhenDurable([entry.id]);
    }
    if (this.#isWriting || this.#queued.length === 0) return;
    this.#isWriting = true;
    void this.#flush();
  }

  whenDurable(callback: () => void): void {
    if (this.#isWriting) this.#callbacks.push(callback);
    else callback();
  }

  keepLateResult(at: number, entry: Entry): void {
    void this.connection.postEventually(
      { key: keyOf('late_result', newId()), type: 'late_result', at, entry },
      this.#origin,
    );
  }

  nested(toolCallId: string): Journal {
    return nestedJournal(this, toolCallId);
  }

  close(): void {
    const hasEnded = this.#isClosed;
    this.#isClosed = true;
    this.#exchange = undefined;
    this.whenDurable(() => {
      this.connection.poller.release(this);
      this.#drafts.setFollowed(false);
      if (!hasEnded || this.failure) void this.connection.giveUpLease(this.length);
    });
  }

  see(standing: ConversationStanding): void {
    const { length, inbox } = standing;
    if (this.#isClosed || this.failure) return;
    if (!isSameLog(standing, this.#origin) || length > this.length + this.#inFlight.length) {
      const { id } = this.connection;
      this.#fail(storeError(id, 'write', new StoreConflictError(id, this.length)));
      return;
    }
    this.#drafts.setFollowed(inbox.some((key) => typeIn(key) === 'follow'));
    if (inbox.length > 0) void this.#receive(inbox.filter((key) => !this.#drafts.isOwn(key)));
  }

  async #receive(keys: string[]): Promise<void> {
    const spentKeys: string[] = [];
    for (const { event, spent } of await this.#receiver.readNews(keys, this.length)) {
      // What comes too late stays in the inbox, and its sender learns of that from the log.
      if (this.#isClosed || this.failure) break;
      if (event) this.#exchange?.send(event);
      if (spent) spentKeys.push(spent);
    }
    this.#discardWhenDurable(spentKeys);
  }

  /** A message leaves the inbox only once what it led to is in the log. The microtask lets the chart finish its step. */
  #discardWhenDurable(keys: string[]): void {
    if (keys.length > 0) queueMicrotask(() => this.whenDurable(() => this.failure || this.connection.discard(keys)));
  }

  async #flush(): Promise<void> {
    while (this.#queued.length + this.#callbacks.length > 0) {
      const hops = this.#queued.at(-1)?.type === 'llm_call_ended' ? CHECK_MICROTASKS : 1;
      for (let hop = 0; hop < hops; hop++) await undefined;
      this.#inFlight = this.#queued.splice(0);
      const callbacks = this.#callbacks.splice(0);
      if (this.#inFlight.length > 0) await this.#append(this.#inFlight);
      for (const callback of callbacks) callback();
    }
    this.#isWriting = false;
  }

  async #append(entries: Entry[]): Promise<void> {
    const { connection } = this;
    const records = toRecords(entries, this.length);
    const lease = records.at(-1)?.status === 'running' ? { ms: connection.leaseMs } : undefined;
    try {
      await connection.append(this.length, records, this.#origin, lease);
      this.length += entries.length;
      this.#inFlight = [];
      connection.poller.tickIfOverdue();
    } catch (error) {
      this.#fail(error as ConversationError);
    }
  }

  /** The results and the abort that the log did not get go to the inbox, for the next owner. */
  #fail(cause: ConversationError): void {
    if (this.failure) return;
    this.failure = { error: { code: cause.code, message: cause.message }, cause };
    this.connection.poller.release(this);
    for (const entry of [...this.#inFlight.splice(0), ...this.#queued.splice(0)]) {
      this.#noteLost(entry);
      const inner = innermost(entry);
      if (inner.type === 'tool_ended' && (inner.outcome === 'succeeded' || inner.outcome === 'failed'))
        this.keepLateResult(this.length, entry);
      if (entry.type !== 'abort_requested') continue;
      const abort = { key: keyOf('abort', newId()), type: 'abort', exchangeId: this.#exchangeId } as const;
      void this.connection.postEventually(abort, this.#origin);
    }
    this.#exchange?.failStore(this.failure);
  }

  /** Steering from the inbox stays there until the log has it. */
  #noteLost(entry: Entry): void {
    if (entry.type === 'steering_accepted' && !this.#receiver.steeringIds.has(entry.id))
      this.lostSteering.push(entry.content);
  }
}

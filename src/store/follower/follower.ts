import type { ExchangeTag } from '../../../machines/exchange.ts';
import { continuable } from '../../ledger/ending.ts';
import type { ExchangeEvent } from '../../ledger/events.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Decision } from '../../ledger/result.ts';
import { newId } from '../../new-id.ts';
import type { TranscriptEntry } from '../../view/transcript.ts';
import { isSameLog } from '../connection/connection.ts';
import { type ConversationError, unknownConversation } from '../errors.ts';
import { decisionsIn, refuseContrary } from '../inbox/answers.ts';
import { type Command, keyOf, typeIn } from '../inbox/messages.ts';
import { Sender } from '../inbox/sender.ts';
import { replayTranscript } from '../log/conversation.ts';
import { Log } from '../log/log.ts';
import type { LogRecord } from '../log/record.ts';
import type { Claim } from '../owner/claim.ts';
import type { Intent, Observation } from '../owner/ownership.ts';
import type { ConversationStanding } from '../store.ts';
import { onlyWaits, tagsOf } from './activity.ts';
import { DraftReader } from './drafts.ts';
import { TurnEvents } from './turn-events.ts';

export type Ending = Pick<Ledger, 'stopReason' | 'error'>;

/** What a handle can do to an Exchange that another process runs. */
export interface Following {
  /** The transcript before the Exchange. */
  past(): TranscriptEntry[];
  readonly log: Log;
  /** Whether the command was taken. Rejects on an invalid result, which `validate` may find before it is sent. */
  send(command: Command, validate?: () => Promise<void>): Promise<boolean>;
  /** Ends the following with this result, and leaves the Exchange alone. */
  leave(ending: Ending): void;
}

/** The handle's side of following. */
export interface FollowListener {
  /** Whether to leave as `suspended` once the Exchange does nothing but wait for approvals or results. */
  readonly suspends: boolean;
  begin(following: Following): void;
  hear(event: ExchangeEvent): void;
  /** Called after the events of each read of the log. */
  setTags(tags: readonly ExchangeTag[]): void;
  /** Called after each poll that finds a live owner. */
  update(ledger: Ledger): void;
}

/** Emits an Exchange's events from its beginning and then live, from the log and the owner's drafts. */
export class Follower implements Following {
  readonly log: Log;
  readonly #listener: FollowListener;
  readonly #decisions: readonly Decision[];
  readonly #start: number;
  readonly #origin: string;
  readonly #sender: Sender;
  readonly #reader: DraftReader;
  readonly #turns: TurnEvents;
  readonly #markKey = keyOf('follow', newId());
  #standing: ConversationStanding | undefined;
  #marked: Promise<void> | undefined;
  #ownerlessSince: number | undefined;
  #leftAs: Ending | undefined;
  #onLeave: (() => void) | undefined;

  /** The decisions, or the abort of a `stop`, are in the inbox before the first event is emitted. */
  static async begin(
    loaded: Log,
    intent: Intent,
    decisions: readonly Decision[],
    listener: FollowListener,
  ): Promise<Follower> {
    const follower = new Follower(loaded, decisions, listener);
    const commands: Command[] = decisions.map((decision) => ({ type: 'decide', decision }));
    if (intent === 'stop') commands.push({ type: 'abort' });
    follower.#sender.expectsOwner = intent !== 'follow';
    for (const command of commands) await follower.#sender.post(command);
    listener.begin(follower);
    follower.#emit(loaded.records.slice(follower.#start));
    return follower;
  }

  private constructor(loaded: Log, decisions: readonly Decision[], listener: FollowListener) {
    this.#listener = listener;
    this.#decisions = decisions;
    this.#start = loaded.latestStart;
    this.#origin = loaded.origin;
    this.log = new Log(loaded.connection, loaded.records.slice(0, this.#start), ({ event }) => this.#hear(event));
    this.#sender = Sender.of(loaded);
    this.#turns = new TurnEvents((event) => listener.hear(event));
    this.#reader = new DraftReader((event) => this.#turns.add(event));
  }

  get hasWaitedOneLease(): boolean {
    return performance.now() - (this.#ownerlessSince ?? Number.POSITIVE_INFINITY) >= this.log.connection.leaseMs;
  }

  past(): TranscriptEntry[] {
    return replayTranscript(this.log.connection.id, this.log.records.slice(0, this.#start)).transcript;
  }

  async send(command: Command, validate?: () => Promise<void>): Promise<boolean> {
    const isTaken = await this.#sender.send(command, { validate }).catch((error: ConversationError) => {
      if (error.code === 'invalid_result' || error.code === 'workflow_error') throw error;
    });
    return isTaken === true;
  }

  leave(ending: Ending): void {
    this.#leftAs ??= ending;
    this.#onLeave?.();
  }

  /** Waits for the next poll, and emits what is new. Gives the Exchange as it stands if the following ends here. */
  async next(): Promise<Observation | Claim> {
    const { connection, state } = this.log;
    const mark = { key: this.#markKey, type: 'follow', exchangeId: state.ledger.exchangeId } as const;
    this.#marked ??= connection.post(mark).catch(() => {});
    const observation = await new Promise<Observation | undefined>((resolve, reject) => {
      this.#onLeave = () => resolve(undefined);
      if (this.#leftAs) resolve(undefined);
      else
        connection.nextStanding(this.#standing).then((standing) => this.#see(standing).then(resolve, reject), reject);
    });
    return this.#leftAs ? this.#endedAs(this.#leftAs) : (observation as Observation);
  }

  endedWith(cause: ConversationError): Claim {
    return { ...this.#endedAs({ stopReason: 'error', error: { code: cause.code, message: cause.message } }), cause };
  }

  /** Emits the end of each open turn and reply. After a claim the reply is discarded, since it will be asked for again. */
  end(hasClaimed: boolean): void {
    this.#sender.expectsOwner = false;
    this.#reader.endReplies(hasClaimed);
    this.#turns.endAll();
    void this.#marked?.then(() => this.log.connection.discard([this.#markKey]));
  }

  #endedAs(ending: Ending): Claim {
    const { ledger, prefix } = this.log.state;
    // The input that waits is stored, and the owner will deliver it.
    return { ledger: { ...ledger, messages: continuable(ledger), inbox: [], ...ending }, prefix };
  }

  async #see(standing: ConversationStanding): Promise<Observation> {
    const { length, isLeased, inbox } = standing;
    const { records, state } = this.log;
    const lengthBefore = records.length;
    await this.#catchUp(standing);
    const { status } = this.log;
    // Records that came after the poll show that someone is at work, whatever it said of the lease.
    const hasOwner = status === 'running' && (isLeased || length !== records.length);
    this.#ownerlessSince = hasOwner ? undefined : (this.#ownerlessSince ?? performance.now());
    const isAtRest =
      hasOwner && records.length === lengthBefore && !inbox.some((key) => /^(decide|result)$/.test(typeIn(key)));
    if (isAtRest && this.#listener.suspends && onlyWaits(state)) this.leave({ stopReason: 'suspended', error: null });
    if (hasOwner && !this.#leftAs) this.#listener.update(state.ledger);
    return { type: 'seen', status, isLeased: hasOwner };
  }

  async #catchUp(standing: ConversationStanding): Promise<void> {
    const { connection, records } = this.log;
    if (!isSameLog(standing, this.#origin)) throw unknownConversation(connection.id);
    const known = new Set(this.#standing?.inbox);
    this.#standing = standing;
    const [added, drafts] = await Promise.all([
      standing.length > records.length ? connection.loadMore(records.length) : [],
      connection.read(standing.inbox.filter((key) => typeIn(key) === 'draft' && !known.has(key))),
    ]);
    if (this.#leftAs) return;
    this.#emit(added);
    for (const draft of drafts)
      if (draft.type === 'draft' && this.log.status === 'running') this.#reader.addDraft(draft);
    refuseContrary(decisionsIn(added), this.#decisions);
  }

  #emit(records: readonly LogRecord[]): void {
    for (const record of records) {
      // Stops at the next Exchange. The idle records before it are events that the workflow has taken since the end.
      if (this.log.records.length > this.#start && this.log.status === 'idle' && record.status !== 'idle') break;
      if (record.type === 'exchange_started' || record.type === 'exchange_resumed') this.#reader.changeOwner(record.n);
      this.log.add([record]);
    }
    if (records.length > 0) this.#listener.setTags(tagsOf(this.log.state));
  }

  /** The handle's Exchange starts once and ends once, however often other processes hand it on in between. */
  #hear(event: ExchangeEvent): void {
    const isHandOver = event.type === 'exchange_end' || (event.type === 'exchange_start' && event.resumed);
    if (!isHandOver || event.parentToolCallId !== undefined) this.#reader.addStored(event);
  }
}

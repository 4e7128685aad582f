import { decisionOn } from '../../../machines/exchange/approvals.ts';
import { newId } from '../../new-id.ts';
import { Queue } from '../../queue.ts';
import { isInGovernedCall } from '../../workflow/call-scope.ts';
import type { Connection } from '../connection/connection.ts';
import { unlessConflict } from '../errors.ts';
import { enteredIds, Log } from '../log/log.ts';
import type { LogRecord } from '../log/record.ts';
import type { ConversationStanding } from '../store.ts';
import { CommandStatuses } from './command-status.ts';
import { type Command, keyOf, type Message, typeIn } from './messages.ts';

interface SendOptions {
  /** Rejects if the command is not to be sent. It keeps the command's place in the order. */
  validate?(): Promise<void>;
  /** Claims an Exchange that has no owner, for just long enough to read its inbox. */
  readInbox?(): Promise<void>;
  /** Asks for an owner, once the command is in the inbox under this key. */
  wake?(key: string): Promise<void>;
  /** Ends the wait for the owner's answer. The command stays in the inbox. */
  signal?: AbortSignal;
}

/** Sends commands to an Exchange through the inbox, in order, and learns from the log what became of each. */
export class Sender {
  /** This process will take over an Exchange that has no owner, so a command need not be left waiting. */
  expectsOwner = false;
  readonly #connection: Connection;
  readonly #origin: string;
  readonly #exchangeId: string;
  /** The ids of the input of earlier Exchanges. A request that was held up may come after its repeat has been answered. */
  readonly #entered: Set<string | undefined>;
  /** The Exchange's records are read here too, since the owner may answer after the following has ended. */
  readonly #statuses = new CommandStatuses();
  readonly #posts: Queue;
  #lastRecord: LogRecord;
  #nextPoll: Promise<ConversationStanding> | undefined;
  #claim: Promise<unknown> | undefined;
  #lastRead: { standing: ConversationStanding; done: Promise<void> } | undefined;

  /** For a conversation's latest Exchange, if it has one. */
  static async load(connection: Connection): Promise<Sender | undefined> {
    const log = await Log.load(connection);
    return log.latestStart < 0 ? undefined : Sender.of(log);
  }

  static of({ connection, origin, records, latestStart }: Log): Sender {
    const entered = enteredIds(records.slice(0, latestStart));
    return new Sender(connection, origin, records.slice(latestStart), { entered });
  }

  /** `records` begin with the Exchange's start. Those after the last of them are loaded before anything is posted. */
  constructor(
    connection: Connection,
    origin: string,
    records: LogRecord[],
    { entered = new Set(), posts = new Queue() }: { entered?: Set<string | undefined>; posts?: Queue },
  ) {
    this.#connection = connection;
    this.#origin = origin;
    this.#lastRecord = records.at(-1) as LogRecord;
    this.#entered = entered;
    this.#posts = posts;
    this.#exchangeId = (records[0] as { exchangeId: string }).exchangeId;
    for (const record of records) this.#statuses.add(record);
  }

  /** Gives the message once it is in the inbox, and nothing if the log shows that it could have no effect. */
  post(command: Command, validate?: SendOptions['validate']): Promise<(Command & Message) | undefined> {
    return this.#posts.add(async () => {
      await this.#catchUp();
      const message = this.#hasEnded() ? undefined : this.#messageFor(command);
      if (!message) return undefined;
      await validate?.();
      await this.#connection.post(message);
      return message;
    });
  }

  /**
   * True once the owner has stored the command, or once it waits for an Exchange that has no owner. Nothing if the
   * Exchange ended without reading it.
   */
  async send(command: Command, { validate, readInbox, wake, signal }: SendOptions = {}): Promise<boolean | undefined> {
    if (command.type === 'steer' && this.#entered.has(command.id)) return true;
    const message = await this.post(command, validate);
    if (!message)
      return command.type === 'steer' || command.type === 'workflow'
        ? (this.#statuses.of(command) as boolean | undefined)
        : false;
    await wake?.(message.key);
    for (let pollsAtOnce = readInbox !== undefined; ; ) {
      signal?.throwIfAborted();
      const standing = await (pollsAtOnce ? this.#pollAfterPosts() : this.#connection.nextStanding());
      const { length, isLeased, inbox } = standing;
      if (length > this.#length) await this.#catchUpTo(standing);
      const status = this.#statuses.of(message);
      const hasOwner = isLeased || this.expectsOwner;
      pollsAtOnce = false;
      if (typeof status === 'boolean') return status;
      if (status === 'waits') {
        if (hasOwner && !isInGovernedCall()) continue;
        return true;
      }
      if (this.#hasEnded()) return void this.#connection.discard([message.key]);
      if (!inbox.includes(message.key)) return false;
      if (hasOwner) continue;
      if (readInbox) {
        await this.#claimOnce(readInbox).catch((error: unknown) =>
          this.#connection.discard([message.key]).then(() => Promise.reject(error)),
        );
        pollsAtOnce = true;
      } else if (await this.#shutOutLapsedOwner()) {
        const first = await this.#firstLike(message, inbox);
        if (first) return JSON.stringify(first) === JSON.stringify(message);
      }
    }
  }

  /** The commands that are sent together share one poll, since each poll lists the whole inbox. */
  #pollAfterPosts(): Promise<ConversationStanding> {
    this.#nextPoll ??= this.#posts.settled.then(() => {
      this.#nextPoll = undefined;
      return this.#connection.standing();
    });
    return this.#nextPoll;
  }

  /** A claim reads the whole log and the whole inbox, so a command that finds one under way only waits for it. */
  #claimOnce(readInbox: () => Promise<void>): Promise<unknown> {
    if (this.#claim) return this.#claim.catch(() => {});
    this.#claim = readInbox().finally(() => {
      this.#claim = undefined;
    });
    return this.#claim;
  }

  /** Two decisions on one request have the same key, and the inbox keeps the first. Of two results, the first stands. */
  async #firstLike(message: Message, inbox: readonly string[]): Promise<Message | undefined> {
    if (message.type !== 'result') return (await this.#connection.read([message.key]))[0];
    const results = await this.#connection.read(inbox.filter((key) => typeIn(key) === 'result'));
    return results.find((each) => each.type === 'result' && each.result.toolCallId === message.result.toolCallId);
  }

  /**
   * An owner whose lease has lapsed may still write, and could end the Exchange or decide otherwise without having read
   * the inbox. A claim with no lease stops that. False if the log has grown, or the lease has been renewed.
   */
  async #shutOutLapsedOwner(): Promise<boolean> {
    if (this.#lastRecord.status !== 'running') return true;
    const lease = { ms: 0, ifLapsed: true };
    const claim = this.#connection.appendFirst(this.#length, [{ type: 'exchange_resumed' }], this.#origin, lease);
    return (await unlessConflict(claim)) !== undefined;
  }

  get #length(): number {
    return this.#lastRecord.n + 1;
  }

  #hasEnded(): boolean {
    return this.#lastRecord.status === 'idle';
  }

  /** The commands that waited for the same poll share one read of the log. */
  #catchUpTo(standing: ConversationStanding): Promise<void> {
    if (this.#lastRead?.standing !== standing) this.#lastRead = { standing, done: this.#catchUp() };
    return this.#lastRead.done;
  }

  async #catchUp(): Promise<void> {
    if (this.#hasEnded()) return;
    for (const record of await this.#connection.loadMore(this.#length)) {
      if (record.n !== this.#length || this.#hasEnded()) continue;
      this.#lastRecord = record;
      this.#statuses.add(record);
    }
  }

  /** A decision is keyed by the record of the request that it answers, and is not sent if there is no such request. */
  #messageFor(command: Command): (Command & Message) | undefined {
    const exchangeId = this.#exchangeId;
    if (command.type === 'result')
      return this.#statuses.awaitsResult(command.result.toolCallId, command.at)
        ? { ...command, key: command.id, exchangeId }
        : undefined;
    if (command.type !== 'decide') return { ...command, key: keyOf(command.type, newId()), exchangeId };
    const asked = this.#statuses.pendingApproval(command.decision.toolCallId);
    if (!asked) return undefined;
    return { type: 'decide', decision: decisionOn(asked, command.decision), key: keyOf('decide', asked.n), exchangeId };
  }
}

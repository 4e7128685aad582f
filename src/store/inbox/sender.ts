import { decisionOn } from '../../../machines/exchange/approvals.ts';
import { newId } from '../../new-id.ts';
import type { Connection } from '../connection/connection.ts';
import type { ConversationError } from '../errors.ts';
import { enteredIds } from '../log/log.ts';
import { type LogRecord, originOf, signed, toRecords } from '../log/record.ts';
import { awaitsResult, lastOnApproval, verdictOn } from './command-status.ts';
import { type Command, keyOf, type Message, typeIn } from './messages.ts';

interface SendOptions {
  /** Rejects if the command is not to be sent. It keeps the command's place in the order. */
  vet?(): Promise<void>;
  /** Owns the Exchange for long enough to read its inbox, when nobody else does. */
  visit?(): Promise<void>;
  /** Calls an owner, once the command is in the inbox under this key. */
  wake?(key: string): Promise<void>;
  /** Ends the wait for the verdict. The command stays in the inbox. */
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
  /** The Exchange's records, from its start. They are read here too, since a verdict may come after the following has ended. */
  readonly #records: LogRecord[];
  #lastPost: Promise<unknown> = Promise.resolve();

  /** For a conversation's latest Exchange, if it has one. */
  static async load(connection: Connection): Promise<Sender | undefined> {
    const records = await connection.load();
    return records.some(isStart) ? new Sender(connection, records) : undefined;
  }

  constructor(connection: Connection, log: readonly LogRecord[]) {
    this.#connection = connection;
    this.#origin = originOf(log);
    this.#records = log.slice(log.findLastIndex(isStart));
    this.#entered = enteredIds(log.slice(0, -this.#records.length));
    this.#exchangeId = (this.#records[0] as { exchangeId: string }).exchangeId;
  }

  /** Gives the message once it is in the inbox, and nothing if the log shows that it could have no effect. */
  post(command: Command, vet?: SendOptions['vet']): Promise<(Command & Message) | undefined> {
    const posted = this.#lastPost.then(async () => {
      await this.#catchUp();
      const message = this.#hasEnded() ? undefined : this.#messageFor(command);
      if (!message) return undefined;
      await vet?.();
      await this.#connection.post(message);
      return message;
    });
    this.#lastPost = posted.catch(() => {});
    return posted;
  }

  /**
   * True once the owner has stored the command, or once it waits for an Exchange that has no owner. Nothing if the
   * Exchange ended without reading it.
   */
  async send(command: Command, { vet, visit, wake, signal }: SendOptions = {}): Promise<boolean | undefined> {
    if (command.type === 'steer' && this.#entered.has(command.id)) return true;
    const message = await this.post(command, vet);
    if (!message)
      return command.type === 'steer' || command.type === 'workflow'
        ? (verdictOn(this.#records, command) as boolean | undefined)
        : false;
    await wake?.(message.key);
    for (let isFresh = visit !== undefined; ; ) {
      signal?.throwIfAborted();
      const { length, isLeased, inbox } = await (isFresh
        ? this.#connection.standing()
        : this.#connection.nextStanding());
      if (length > this.#length) await this.#catchUp();
      const verdict = verdictOn(this.#records, message);
      const hasOwner = isLeased || this.expectsOwner;
      isFresh = false;
      if (typeof verdict === 'boolean') return verdict;
      if (verdict === 'waits') {
        if (hasOwner) continue;
        return true;
      }
      if (this.#hasEnded()) return void this.#connection.discard([message.key]);
      if (!inbox.includes(message.key)) return false;
      if (hasOwner) continue;
      if (visit) {
        await visit().catch((error: unknown) =>
          this.#connection.discard([message.key]).then(() => Promise.reject(error)),
        );
        isFresh = true;
      } else if (await this.#deposeLapsedOwner()) {
        const first = await this.#firstLike(message, inbox);
        if (first) return JSON.stringify(first) === JSON.stringify(message);
      }
    }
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
  async #deposeLapsedOwner(): Promise<boolean> {
    if (this.#records.at(-1)?.status !== 'running') return true;
    const claim = toRecords([signed({ type: 'exchange_resumed' })], this.#length);
    try {
      await this.#connection.append(this.#length, claim, this.#origin, { ms: 0, ifLapsed: true });
      return true;
    } catch (error) {
      if ((error as ConversationError).code === 'store_conflict') return false;
      throw error;
    }
  }

  get #length(): number {
    return (this.#records.at(-1) as LogRecord).n + 1;
  }

  #hasEnded(): boolean {
    return this.#records.at(-1)?.status === 'idle';
  }

  async #catchUp(): Promise<void> {
    if (this.#hasEnded()) return;
    for (const record of await this.#connection.loadFrom(this.#length))
      if (record.n === this.#length && !this.#hasEnded()) this.#records.push(record);
  }

  /** A decision is keyed by the record of the request that it answers, and is not sent if there is no such request. */
  #messageFor(command: Command): (Command & Message) | undefined {
    const exchangeId = this.#exchangeId;
    if (command.type === 'result')
      return awaitsResult(this.#records, command.result.toolCallId, command.at)
        ? { ...command, key: command.id, exchangeId }
        : undefined;
    if (command.type !== 'decide') return { ...command, key: keyOf(command.type, newId()), exchangeId };
    const last = lastOnApproval(this.#records, command.decision.toolCallId);
    if (last?.type !== 'approval_requested') return undefined;
    return { type: 'decide', decision: decisionOn(last, command.decision), key: keyOf('decide', last.n), exchangeId };
  }
}

function isStart({ type }: LogRecord): boolean {
  return type === 'exchange_started';
}

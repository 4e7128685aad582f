import { decisionOn } from '../../machines/exchange/approvals.ts';
import { canonical } from '../history/json.ts';
import { newId } from '../new-id.ts';
import type { Connection } from './connection.ts';
import type { ConversationError } from './errors.ts';
import { enteredIds } from './log.ts';
import { type Command, keyOf, type Message } from './messages.ts';
import { type LogRecord, originOf, signed, toRecords } from './record.ts';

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
  post(command: Command): Promise<(Command & Message) | undefined> {
    const posted = this.#lastPost.then(async () => {
      await this.#catchUp();
      const message = this.#hasEnded() ? undefined : this.#messageFor(command);
      if (!message) return undefined;
      await this.#connection.post(message);
      return message;
    });
    this.#lastPost = posted.catch(() => {});
    return posted;
  }

  /** True once the owner has stored the command, or once it waits in the inbox of an Exchange that has no owner. */
  async send(command: Command): Promise<boolean> {
    if (command.type === 'steer' && this.#entered.has(command.id)) return true;
    const message = await this.post(command);
    if (!message) return command.type === 'steer' && this.#isInLog(command);
    for (;;) {
      const { length, isLeased, inbox } = await this.#connection.nextStanding();
      if (length > this.#length) await this.#catchUp();
      if (this.#isInLog(message)) return true;
      if (this.#hasEnded()) void this.#connection.discard([message.key]);
      if (this.#hasEnded() || !inbox.includes(message.key)) return false;
      if (isLeased || this.expectsOwner || !(await this.#deposeLapsedOwner())) continue;
      // Two decisions on one request have the same key, and the inbox keeps the first.
      const [kept] = await this.#connection.read([message.key]);
      if (kept) return JSON.stringify(kept) === JSON.stringify(message);
    }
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
    if (command.type !== 'decide') return { ...command, key: keyOf(command.type, newId()), exchangeId };
    const last = this.#lastOn(command.decision.toolCallId);
    if (last?.type !== 'approval_requested') return undefined;
    return { type: 'decide', decision: decisionOn(last, command.decision), key: keyOf('decide', last.n), exchangeId };
  }

  #lastOn(toolCallId: string): LogRecord | undefined {
    return this.#records.findLast(
      (record) =>
        (record.type === 'approval_requested' && record.request.toolCallId === toolCallId) ||
        (record.type === 'approval_decided' && record.decision.toolCallId === toolCallId),
    );
  }

  #isInLog(command: Command): boolean {
    if (command.type === 'abort') return this.#records.some(({ type }) => type === 'abort_requested');
    if (command.type === 'steer')
      return this.#records.some((record) => record.type === 'steering_accepted' && record.id === command.id);
    const last = this.#lastOn(command.decision.toolCallId);
    return last?.type === 'approval_decided' && canonical(last.decision) === canonical(command.decision);
  }
}

function isStart({ type }: LogRecord): boolean {
  return type === 'exchange_started';
}

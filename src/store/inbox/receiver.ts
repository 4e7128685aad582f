import type { InboxEvent } from '../../../machines/exchange/context.ts';
import { decisionEvent } from '../../../machines/exchange/decision-event.ts';
import type { Connection } from '../connection/connection.ts';
import { enteredIds } from '../log/log.ts';
import type { Entry, LogRecord } from '../log/record.ts';
import { judgeLateResult } from './late-result.ts';
import { type Command, type FollowMark, type Message, typeIn } from './messages.ts';

/** Other types, such as Temporal's queued input, are left for whoever posted them. */
const READ_TYPES = ['abort', 'steer', 'decide', 'result', 'workflow', 'late_result', 'follow', 'draft'];

/** What becomes of one message. */
export interface Delivery {
  event?: InboxEvent;
  /** A late result whose call has no answer yet. */
  result?: Entry;
  /** The key to discard, once what the message led to is durable. */
  spent?: string;
}

/** The owner's side of the inbox: decides what each message means for its Exchange, once. */
export class Receiver {
  /** The ids of the steering that it has read. */
  readonly steeringIds: Set<string | undefined> = new Set();
  readonly #connection: Connection;
  readonly #exchangeId: string;
  readonly #seen = new Set<string>();
  /** Results that came while their calls were running again, to judge afresh when the log has grown. */
  #early: string[] = [];
  #length = 0;
  #isReading = false;

  constructor(connection: Connection, exchangeId: string) {
    this.#connection = connection;
    this.#exchangeId = exchangeId;
  }

  /** For an Exchange that has not opened yet, whose log is loaded. */
  async readWaiting(keys: readonly string[], records: readonly LogRecord[]): Promise<Delivery[]> {
    const results: Entry[] = [];
    return (await this.#unseen(keys)).map((message) => {
      const delivery = this.#deliveryOf(message, records, results);
      if (delivery.result) results.push(delivery.result);
      return delivery;
    });
  }

  /** For an Exchange that runs. Whatever cannot be read now is read after the next poll. */
  async readNews(keys: readonly string[], length: number): Promise<Delivery[]> {
    if (this.#isReading) return [];
    if (length > this.#length) for (const key of this.#early.splice(0)) this.#seen.delete(key);
    this.#length = length;
    this.#isReading = true;
    try {
      const messages = await this.#unseen(keys);
      const records = messages.some(needsLog) ? await this.#connection.load() : [];
      return messages.flatMap((message) => {
        const delivery = this.#deliveryOf(message, records, []);
        if (delivery.result) this.#early.push(message.key);
        return delivery.result ? [] : delivery;
      });
    } catch {
      return [];
    } finally {
      this.#isReading = false;
    }
  }

  #unseen(keys: readonly string[]): Promise<Message[]> {
    return this.#connection.read(keys.filter((key) => !this.#seen.has(key) && READ_TYPES.includes(typeIn(key))));
  }

  #deliveryOf(message: Message, records: readonly LogRecord[], unwritten: readonly Entry[]): Delivery {
    const { key } = message;
    this.#seen.add(key);
    if (message.type === 'late_result') {
      const verdict = judgeLateResult(this.#connection.id, records, message, unwritten);
      // It stays in the inbox until it is in the history, which may be in a later Exchange.
      if (typeof verdict === 'object') return { event: { type: 'notify', id: key, content: verdict } };
      return verdict === 'awaited' ? { result: message.entry, spent: key } : { spent: key };
    }
    if (message.type === 'draft' || this.#isStale(message, records)) return { spent: key };
    if (message.type === 'follow') return {};
    if (message.type === 'steer') this.steeringIds.add(message.id);
    // Steering that names no Exchange may have to wait for the next one, so its sender removes it. A result takes time
    // to judge, and is removed once that is stored.
    return needsLog(message) || message.type === 'result'
      ? { event: eventOf(message) }
      : { event: eventOf(message), spent: key };
  }

  #isStale(message: Command | FollowMark, records: readonly LogRecord[]): boolean {
    if (message.exchangeId !== undefined) return message.exchangeId !== this.#exchangeId;
    return message.type === 'steer' && enteredIds(records).has(message.id);
  }
}

function needsLog(message: Message): boolean {
  return message.type === 'late_result' || (message.type === 'steer' && message.exchangeId === undefined);
}

function eventOf(command: Command): InboxEvent {
  if (command.type === 'abort') return { type: 'abort' };
  if (command.type === 'steer') return { type: 'steer', prompt: command.prompt, id: command.id };
  if (command.type === 'result') return { ...command.result, type: 'provideResult', id: command.id, at: command.at };
  if (command.type === 'workflow') return { type: 'workflow', event: command.event, id: command.id };
  return decisionEvent(command.decision);
}

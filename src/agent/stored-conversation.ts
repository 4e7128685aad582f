import { anything, checkFields, name } from '../fields.ts';
import type { Prompt } from '../history/message.ts';
import type { Fact } from '../ledger/fact.ts';
import type { Decision } from '../ledger/result.ts';
import type { AgentConfig } from '../runtime/config.ts';
import type { LiveExchange } from '../runtime/live-exchange.ts';
import { Relay } from '../runtime/relay.ts';
import { INPUT_FIELDS, type Opening, type Started, startedBy } from '../runtime/start-request.ts';
import { type Claim, claimToStart } from '../store/claim.ts';
import { Connection } from '../store/connection.ts';
import { type Conversation, forkConversation, loadConversation, readLog } from '../store/conversation.ts';
import { ConversationError } from '../store/errors.ts';
import { join } from '../store/join.ts';
import { Log } from '../store/log.ts';
import type { Intent } from '../store/ownership.ts';
import type { Store } from '../store/store.ts';
import type { StoredExchangeInput } from './machine-types.ts';

const { messages: _, ...SHARED_FIELDS } = INPUT_FIELDS;
const STORED_FIELDS = { ...SHARED_FIELDS, prompt: anything, scope: anything, conversationId: name, exchangeId: name };

export interface StoredStart {
  /** Any imported history, then `started`. */
  facts: Fact[];
  started: Started;
  adopt: boolean;
  /** The conversation's id has just been made up, so there is nothing to load. */
  isNew?: boolean;
  /** Aborts the conversation's unfinished Exchange. */
  supersede?: () => Promise<{ undelivered: Prompt[] }>;
}

/** What an agent does with one conversation in its store. */
export class StoredConversation {
  readonly #config: AgentConfig;
  readonly #connection: Connection;

  constructor(config: AgentConfig, store: Store, id: string) {
    this.#config = config;
    this.#connection = new Connection(store, id, config.leaseMs);
  }

  load(): Promise<Conversation> {
    return loadConversation(this.#connection);
  }

  fork(at: string | undefined, to: string): Promise<string> {
    const source = this.#connection;
    return forkConversation(source, at, new Connection(source.store, to, source.leaseMs));
  }

  async openToStart(start: StoredStart, loaded?: Log): Promise<Opening> {
    const { facts, started, adopt, isNew, supersede } = start;
    const connection = this.#connection;
    const log = loaded ?? (isNew ? new Log(connection, []) : await Log.load(connection));
    if (log.hasExchange(started.exchangeId)) {
      const message = `Conversation ${JSON.stringify(connection.id)} already has Exchange ${JSON.stringify(started.exchangeId)}, so its input was not added again.`;
      throw new ConversationError('duplicate_exchange', message);
    }
    if (supersede && log.status !== 'idle') {
      const { undelivered: late } = await supersede();
      return { ...(await this.openToStart({ ...start, supersede: undefined })), late };
    }
    const { length } = log.records;
    return this.#opening(await claimToStart(log, facts, this.#config.prefix, adopt), log, length, false);
  }

  /** Opens the latest Exchange once this process owns it or it is over, and follows it until then. */
  async openToJoin(intent: Intent, decisions: Decision[], exchange: LiveExchange, loaded?: Log): Promise<Opening> {
    const log = loaded ?? (await Log.load(this.#connection));
    const relay = new Relay(exchange);
    const { cause, ...claim } = await join(log, intent, decisions, relay);
    const wasFollowed = relay.isActive;
    if (cause) exchange.keepCause(cause, cause);
    if (claim.journal) relay.isActive = false;
    return { ...this.#opening(claim, log, log.records.length, true), decisions, wasFollowed };
  }

  /** Starts the Exchange with this id, resumes it, or gives its result, by what the log holds of it. */
  async openById(input: StoredExchangeInput, exchange: LiveExchange): Promise<Opening> {
    checkFields('The input of agent.storedMachine', input, STORED_FIELDS, ['conversationId']);
    const { exchangeId, prompt } = input;
    const log = await Log.load(this.#connection);
    if (exchangeId === undefined || log.state.ledger.exchangeId === exchangeId)
      return this.openToJoin('resume', [], exchange, log);
    if (prompt === undefined || log.hasExchange(exchangeId))
      return this.openToJoin('resume', [], exchange, new Log(this.#connection, log.recordsThrough(exchangeId)));
    const started = startedBy(this.#config, { ...input, prompt }, exchangeId);
    return this.openToStart({ facts: [started], started, adopt: true }, log);
  }

  /** The first `length` records of the log are what came before the Exchange's first event. */
  #opening(claim: Claim, { records }: Log, length: number, resumed: boolean): Opening {
    const { id } = this.#connection;
    const past = length > 0 ? () => readLog(id, records.slice(0, length)).transcript : undefined;
    return { ...claim, past, resumed, decisions: [], waiting: claim.journal?.waiting, conversationId: id };
  }
}

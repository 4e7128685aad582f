import { anything, checkFields, name } from '../fields.ts';
import type { Prompt } from '../history/message.ts';
import { resultOf } from '../ledger/ending.ts';
import type { Fact } from '../ledger/fact.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Decision, ExchangeResult, ProvidedResult } from '../ledger/result.ts';
import type { WorkflowEvent } from '../ledger/workflow.ts';
import { newId } from '../new-id.ts';
import type { AgentConfig } from '../runtime/config.ts';
import type { LiveExchange } from '../runtime/live-exchange.ts';
import { Relay } from '../runtime/relay.ts';
import { parseResult } from '../runtime/result-wait.ts';
import { INPUT_FIELDS, importFacts, type Opening, openingOf, startedBy } from '../runtime/start-request.ts';
import { Connection } from '../store/connection/connection.ts';
import { ConversationError, invalidResult, isConflict } from '../store/errors.ts';
import { type ForkPoint, forkedRecords, writeFork } from '../store/going-back/fork.ts';
import { replacing } from '../store/going-back/replace.ts';
import type { IsHarmless } from '../store/going-back/side-effects.ts';
import { awaitedAmong, checkDecisions, toolPathTo } from '../store/inbox/answers.ts';
import { resultCommand } from '../store/inbox/messages.ts';
import { sendEvent } from '../store/inbox/send-event.ts';
import { Sender } from '../store/inbox/sender.ts';
import { type Conversation, loadConversation, replayTranscript } from '../store/log/conversation.ts';
import { Log } from '../store/log/log.ts';
import type { Replay } from '../store/log/replay.ts';
import { type Claim, claimToStart } from '../store/owner/claim.ts';
import { claimOrFollow, tryToClaim } from '../store/owner/claim-or-follow.ts';
import type { Intent } from '../store/owner/ownership.ts';
import type { Store } from '../store/store.ts';
import { type Governor, readHostEvent } from '../workflow/governor.ts';
import { workflowFacts } from '../workflow/opening.ts';
import { ExchangeError } from './exchange-error.ts';
import { toolAt, toolsBehind } from './lookup.ts';
import type { StoredExchangeInput } from './machine-types.ts';

const { messages: _, workflow: __, ...SHARED_FIELDS } = INPUT_FIELDS;
const STORED_FIELDS = { ...SHARED_FIELDS, prompt: anything, scope: anything, conversationId: name, exchangeId: name };

export interface StoredStart {
  /** Any imported history and workflow, then the Exchange's start. */
  facts: Fact[];
  /** What those facts add up to. */
  given: Ledger;
  adopt: boolean;
  workflowInput: unknown;
  replace?: string;
  pastEffects?: boolean;
  /** The conversation's id has just been made up, so there is nothing to load. */
  isNew?: boolean;
  /** Aborts the conversation's unfinished Exchange. */
  supersede?: () => Promise<{ undelivered: Prompt[] }>;
}

/** What `resume` brings for the calls that wait. */
export interface Answers {
  decisions?: Decision[];
  results?: ProvidedResult[];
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

  async fork(point: ForkPoint, to: string): Promise<string> {
    const { store, leaseMs } = this.#connection;
    const log = (await Log.load(this.#connection)).mustExist();
    return writeFork(new Connection(store, to, leaseMs), forkedRecords(log, point, this.#config, this.#isHarmless));
  }

  /** A tool that this agent no longer has may have done anything. A sub-agent's own calls say what it did. */
  get #isHarmless(): IsHarmless {
    return (path) => {
      const tool = toolAt(this.#config.tools, path);
      return tool !== undefined && (tool.readOnly === true || toolsBehind(tool) !== undefined);
    };
  }

  async openToStart(start: StoredStart, loaded?: Log): Promise<Opening> {
    const { facts, given, adopt, isNew, supersede, workflowInput, replace, pastEffects = true } = start;
    const connection = this.#connection;
    const log = loaded ?? (isNew ? new Log(connection, []) : await Log.load(connection));
    if (log.startOf(given.exchangeId) >= 0) {
      const message = `Conversation ${JSON.stringify(connection.id)} already has Exchange ${JSON.stringify(given.exchangeId)}, so its input was not added again.`;
      throw new ConversationError('duplicate_exchange', message);
    }
    const workflow = log.state.ledger.workflow ?? given.workflow;
    const begun = workflowFacts(this.#config.governor, workflow, workflowInput, given.messages);
    const replaced = replace === undefined ? [] : [replacing(log, replace, pastEffects, this.#isHarmless)];
    if (supersede && log.status !== 'idle') {
      const { undelivered: late } = await supersede();
      return { ...(await this.openToStart({ ...start, supersede: undefined })), late };
    }
    const { length } = log.records;
    try {
      const claim = await claimToStart(
        log,
        [...replaced, ...facts.toSpliced(-1, 0, ...begun)],
        this.#config.prefix,
        adopt,
      );
      return this.#opening(claim, log, length + replaced.length, false);
    } catch (error) {
      // An event for the workflow may be written at any time between two Exchanges, and is no reason to give up.
      const news = workflow && isConflict(error) ? await connection.loadMore(length) : [];
      if (news.length === 0 || news.some(({ status }) => status !== 'idle')) throw error;
      return this.openToStart(start);
    }
  }

  /** Opens the latest Exchange once this process owns it or it is over, and follows it until then. */
  async openToJoin(intent: Intent, answers: Answers, exchange: LiveExchange, loaded?: Log): Promise<Opening> {
    const { decisions = [], results = [] } = answers;
    const log = (loaded ?? (await Log.load(this.#connection))).mustExist();
    await checkDecisions(log, decisions);
    if (results.length > 0) await this.#postResults(log, results);
    const relay = new Relay(exchange, (result, state) => this.#validate(result, state));
    const { cause, ...claim } = await claimOrFollow(log, intent, decisions, relay, this.#config);
    const wasFollowed = relay.isActive;
    if (cause) exchange.keepCause(cause, cause);
    if (claim.journal) relay.isActive = false;
    return { ...this.#opening(claim, log, log.records.length, true), decisions, wasFollowed };
  }

  /** Results go through the inbox, whoever owns the Exchange, so that they are safe while they are judged. */
  async #postResults(log: Log, results: ProvidedResult[]): Promise<void> {
    const awaited = awaitedAmong(log, results);
    for (const result of awaited) await this.#validate(result, log.state);
    const sender = Sender.of(log);
    for (const result of awaited) await sender.post(resultCommand(result));
  }

  /** Refuses an invalid result at once. The owner judges it again, which is the only check if this agent lacks the tool. */
  async #validate(result: ProvidedResult, state: Replay): Promise<void> {
    const tool = toolAt(this.#config.tools, toolPathTo(state, result.toolCallId));
    const { problem } = tool && !tool.run ? await parseResult(tool, result) : {};
    if (problem !== undefined) throw invalidResult(result.toolCallId, problem);
  }

  /** `readInbox` runs an Exchange that `openToReadInbox` opens. */
  async sendEvent(event: WorkflowEvent, id: string, readInbox: () => Promise<void>): Promise<boolean> {
    const connection = this.#connection;
    try {
      return await sendEvent(connection, this.#config.governor as Governor, { event, id }, readInbox);
    } catch (cause) {
      if (!(cause instanceof ConversationError) || cause.code !== 'workflow_error') throw cause;
      const { ledger } = (await Log.load(connection)).state;
      const error = { code: cause.code, message: cause.message };
      const result = resultOf({ ...ledger, stopReason: 'error', error }, undefined, connection.id);
      throw new ExchangeError(result as ExchangeResult & { stopReason: 'error' }, cause);
    }
  }

  /** Opens an Exchange that has no owner, to be suspended at once, so that it reads its inbox and runs nothing. */
  async openToReadInbox(): Promise<Opening> {
    const log = await Log.load(this.#connection);
    const { status } = log;
    const claim = status === 'idle' ? undefined : await tryToClaim(log, 'resume', { governor: this.#config.governor });
    if (claim?.journal) claim.journal.leavesRunning = status === 'running';
    const lost: Claim = { ledger: { ...log.state.ledger, stopReason: 'suspended' }, prefix: undefined };
    return this.#opening(claim ?? lost, log, 0, true);
  }

  /** Starts the Exchange with this id, resumes it, or gives its result, by what the log holds of it. */
  async openById(input: StoredExchangeInput, exchange: LiveExchange): Promise<Opening> {
    checkFields('The input of agent.storedMachine', input, STORED_FIELDS, ['conversationId']);
    const { prompt, workflowInput } = input;
    let log = await Log.load(this.#connection);
    const exchangeId = input.exchangeId ?? log.mustExist().state.ledger.exchangeId;
    if (prompt !== undefined && log.startOf(exchangeId) < 0) {
      const config = this.#config;
      const facts = [...importFacts(config, { workflowInput }), startedBy(config, { ...input, prompt }, exchangeId)];
      return this.openToStart({ facts, given: openingOf(facts).ledger, adopt: true, workflowInput }, log);
    }
    if (log.status === 'idle') log = await this.#sendHeldEvents(exchange, log);
    if (log.state.ledger.exchangeId !== exchangeId) log = new Log(this.#connection, log.recordsThrough(exchangeId));
    return this.openToJoin('resume', {}, exchange, log);
  }

  /** No Exchange will run to take the events that the host has sent to a finished one. Gives the log after them. */
  async #sendHeldEvents(exchange: LiveExchange, loaded: Log): Promise<Log> {
    const { governor } = this.#config;
    let log = loaded;
    // By position, since the host may send more meanwhile.
    for (let at = 0; at < exchange.chart.held.length; at++) {
      const held = exchange.chart.held[at];
      if (held?.type !== 'workflow') continue;
      const event = readHostEvent(governor, held.event);
      await sendEvent(this.#connection, governor as Governor, { event, id: newId() });
      log = await Log.load(this.#connection);
    }
    return log;
  }

  /** `length` is how many records came before the first event that the handle will emit. */
  #opening(claim: Claim, { records }: Log, length: number, resumed: boolean): Opening {
    const { id } = this.#connection;
    const past = length > 0 ? () => replayTranscript(id, records.slice(0, length)).transcript : undefined;
    return { ...claim, past, resumed, decisions: [], waiting: claim.journal?.waiting, conversationId: id };
  }
}

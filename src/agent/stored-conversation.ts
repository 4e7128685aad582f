import { anything, checkFields, name } from '../fields.ts';
import type { Prompt } from '../history/message.ts';
import type { Fact } from '../ledger/fact.ts';
import { withFacts } from '../ledger/fold.ts';
import { emptyLedger } from '../ledger/ledger.ts';
import type { Decision, ProvidedResult } from '../ledger/result.ts';
import type { WorkflowEvent } from '../ledger/workflow.ts';
import { newId } from '../new-id.ts';
import type { AgentConfig } from '../runtime/config.ts';
import type { LiveExchange } from '../runtime/live-exchange.ts';
import { invalidResult } from '../runtime/provided-result.ts';
import { Relay } from '../runtime/relay.ts';
import { parseResult } from '../runtime/result-wait.ts';
import { INPUT_FIELDS, imported, type Opening, type Started, startedBy } from '../runtime/start-request.ts';
import { Connection } from '../store/connection/connection.ts';
import { ConversationError } from '../store/errors.ts';
import { type ForkPoint, forkedRecords } from '../store/going-back/fork.ts';
import { replacing } from '../store/going-back/replace.ts';
import type { IsHarmless } from '../store/going-back/side-effects.ts';
import { sendWhileIdle } from '../store/idle-event.ts';
import { checkDecisions } from '../store/inbox/answers.ts';
import { resultCommand } from '../store/inbox/messages.ts';
import { Sender } from '../store/inbox/sender.ts';
import { type Conversation, loadConversation, readLog, writeFork } from '../store/log/conversation.ts';
import { Log } from '../store/log/log.ts';
import type { Replay } from '../store/log/replay.ts';
import { type Claim, claimToStart } from '../store/owner/claim.ts';
import { join, tryToClaim } from '../store/owner/claim-or-follow.ts';
import type { Intent } from '../store/owner/ownership.ts';
import { awaitedAmong, toolPathTo } from '../store/results.ts';
import type { Store } from '../store/store.ts';
import { type Governor, readHostEvent } from '../workflow/governor.ts';
import { workflowFacts } from '../workflow/opening.ts';
import type { StoredExchangeInput } from './machine-types.ts';
import { sendEvent } from './send-event.ts';
import { toolAt, toolsBehind } from './sub-agent-tool.ts';

const { messages: _, workflow: __, ...SHARED_FIELDS } = INPUT_FIELDS;
const STORED_FIELDS = { ...SHARED_FIELDS, prompt: anything, scope: anything, conversationId: name, exchangeId: name };

export interface StoredStart {
  /** Any imported history, then `started`. */
  facts: Fact[];
  started: Started;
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
    const { facts, started, adopt, isNew, supersede, workflowInput, replace, pastEffects = true } = start;
    const connection = this.#connection;
    const log = loaded ?? (isNew ? new Log(connection, []) : await Log.load(connection));
    if (log.hasExchange(started.exchangeId)) {
      const message = `Conversation ${JSON.stringify(connection.id)} already has Exchange ${JSON.stringify(started.exchangeId)}, so its input was not added again.`;
      throw new ConversationError('duplicate_exchange', message);
    }
    const given = withFacts(emptyLedger(), facts);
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
      // An event for the workflow is no rival, and may be written at any time between two Exchanges.
      const news = workflow && isConflict(error) ? await connection.loadFrom(length) : [];
      if (news.length === 0 || news.some(({ status }) => status !== 'idle')) throw error;
      return this.openToStart(start);
    }
  }

  /** Opens the latest Exchange once this process owns it or it is over, and follows it until then. */
  async openToJoin(intent: Intent, answers: Answers, exchange: LiveExchange, loaded?: Log): Promise<Opening> {
    const { decisions = [], results = [] } = answers;
    const log = loaded ?? (await Log.load(this.#connection));
    if (results.length > 0) await this.#postResults(log.mustExist(), results, decisions);
    const relay = new Relay(exchange, (result, state) => this.#vet(result, state));
    const { cause, ...claim } = await join(log, intent, decisions, relay, this.#config);
    const wasFollowed = relay.isActive;
    if (cause) exchange.keepCause(cause, cause);
    if (claim.journal) relay.isActive = false;
    return { ...this.#opening(claim, log, log.records.length, true), decisions, wasFollowed };
  }

  /** Results go through the inbox, whoever owns the Exchange, so that they are safe while they are judged. */
  async #postResults(log: Log, results: ProvidedResult[], decisions: Decision[]): Promise<void> {
    await checkDecisions(log, decisions);
    const awaited = awaitedAmong(log, results);
    for (const result of awaited) await this.#vet(result, log.state);
    const sender = new Sender(this.#connection, log.records);
    for (const result of awaited) await sender.post(resultCommand(result));
  }

  /** Refuses an invalid result at once. The owner judges it again, and alone if this agent does not have the tool. */
  async #vet(result: ProvidedResult, state: Replay): Promise<void> {
    const tool = toolAt(this.#config.tools, toolPathTo(state, result.toolCallId));
    const { problem } = tool && !tool.run ? await parseResult(tool, result) : {};
    if (problem !== undefined) throw invalidResult(result.toolCallId, problem);
  }

  /** `visit` runs `openToVisit`. */
  sendEvent(event: WorkflowEvent, id: string, visit: () => Promise<void>): Promise<boolean> {
    return sendEvent(this.#connection, this.#config.governor as Governor, { event, id }, visit);
  }

  /** Opens an Exchange that has no owner, to be suspended at once, so that it reads its inbox and runs nothing. */
  async openToVisit(): Promise<Opening> {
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
    const { exchangeId, prompt, workflowInput } = input;
    let log = await Log.load(this.#connection);
    const startsNone = prompt === undefined || log.hasExchange(exchangeId as string);
    // No Exchange will run to take the events that the host has sent meanwhile.
    for (let at = 0; startsNone && log.status === 'idle' && at < exchange.chart.held.length; at++) {
      const held = exchange.chart.held[at];
      if (held?.type !== 'workflow') continue;
      const { governor } = this.#config;
      await sendWhileIdle(log.mustExist(), governor as Governor, readHostEvent(governor, held.event), newId());
      log = await Log.load(this.#connection);
    }
    if (exchangeId === undefined || log.state.ledger.exchangeId === exchangeId)
      return this.openToJoin('resume', {}, exchange, log);
    if (prompt === undefined || startsNone)
      return this.openToJoin('resume', {}, exchange, new Log(this.#connection, log.recordsThrough(exchangeId)));
    const started = startedBy(this.#config, { ...input, prompt }, exchangeId);
    return this.openToStart(
      { facts: [...imported(this.#config, { workflowInput }), started], started, adopt: true, workflowInput },
      log,
    );
  }

  /** The first `length` records of the log are what came before the Exchange's first event. */
  #opening(claim: Claim, { records }: Log, length: number, resumed: boolean): Opening {
    const { id } = this.#connection;
    const past = length > 0 ? () => readLog(id, records.slice(0, length)).transcript : undefined;
    return { ...claim, past, resumed, decisions: [], waiting: claim.journal?.waiting, conversationId: id };
  }
}

function isConflict(error: unknown): boolean {
  return error instanceof ConversationError && error.code === 'store_conflict';
}

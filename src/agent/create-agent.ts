import { type AnyStateMachine, createActor } from 'xstate';
import { conversationMachine } from '../../machines/conversation.ts';
import type { Client } from '../api/client.ts';
import { abortSignal, checkFields, name } from '../fields.ts';
import type { Prompt } from '../history/message.ts';
import type { WorkflowEvent } from '../ledger/workflow.ts';
import { newId } from '../new-id.ts';
import type { AgentConfig } from '../runtime/config.ts';
import { ConversationLogic } from '../runtime/conversation-logic.ts';
import { workflowActions } from '../runtime/conversation-workflow.ts';
import { ExchangeLogic, sharedLogic } from '../runtime/exchange-logic.ts';
import type { LiveExchange } from '../runtime/live-exchange.ts';
import {
  importFacts,
  type Opening,
  openingOf,
  type StartRequest,
  startedBy,
  withWorkflow,
} from '../runtime/start-request.ts';
import { observe } from '../runtime/watch.ts';
import type { Conversation } from '../store/log/conversation.ts';
import type { Intent } from '../store/owner/ownership.ts';
import type { Store } from '../store/store.ts';
import type { Tool } from '../tools/tool.ts';
import type { AnyTool } from '../tools/toolbox.ts';
import { readHostEvent } from '../workflow/governor.ts';
import type { TypesOf } from '../workflow/inferred.ts';
import type { Agent, ForkOptions, ResumeOptions, StartOptions } from './agent.ts';
import { checkStartOptions, readAnswers, readForkPoint, storeNeedIn } from './call-options.ts';
import { type Exchange, ExchangeHandle, type FinishedResult } from './exchange.ts';
import type { ExchangeError } from './exchange-error.ts';
import { agentBehind, OPTIONS, optionsOf } from './lookup.ts';
import type { ConversationMachine, ExchangeMachine, StoredMachine } from './machine-types.ts';
import { type AgentOptions, type AnyOptions, configOf } from './options.ts';
import { storedConversation, storedLogic } from './stored.ts';
import type { Answers, StoredConversation } from './stored-conversation.ts';
import { runOn, type SubAgentOptions, subAgentTool } from './sub-agent-tool.ts';

type ByDefault = NonNullable<StartRequest['byDefault']>;

/**
 * Makes an agent. It is cheap enough to call for each request, and throws at once on a wrong option.
 *
 * @example
 * const agent = createAgent({ client: new Anthropic(), model: 'claude-sonnet-5-6', tools: [read], maxTurns: 20 });
 * const { text } = await agent.run('What does main.ts do?');
 */
export function createAgent<Context = unknown, Output = undefined, Machine extends AnyStateMachine = AnyStateMachine>(
  options: AgentOptions<Context, Output, Machine>,
): Agent<Context, Output, TypesOf<Machine>> {
  return new ChartAgent(options as AnyOptions, undefined) as unknown as Agent<Context, Output, TypesOf<Machine>>;
}

class ChartAgent {
  readonly #options: AnyOptions;
  readonly #context: unknown;
  readonly #config: AgentConfig;
  #machine: ExchangeMachine<unknown> | undefined;
  #conversationMachine: ConversationMachine | undefined;
  #storedMachine: StoredMachine<unknown> | undefined;

  constructor(options: AnyOptions, context: unknown) {
    const contextFor = typeof context === 'function' ? (context as AgentConfig['contextFor']) : () => context;
    this.#config = configOf(options, contextFor);
    this.#options = Object.freeze({ ...options });
    this.#context = context;
  }

  get [OPTIONS](): AnyOptions {
    return this.#options;
  }

  get machine(): ExchangeMachine<unknown> {
    this.#machine ??= new ExchangeLogic(this.#config) as unknown as ExchangeMachine<unknown>;
    return this.#machine;
  }

  get conversationMachine(): ConversationMachine {
    const { governor } = this.#config;
    const { actions, ...rest } = conversationMachine.implementations;
    this.#conversationMachine ??= new ConversationLogic({
      ...rest,
      actions: { ...actions, ...workflowActions(governor) },
      actors: { exchange: this.machine },
    }) as unknown as ConversationMachine;
    return this.#conversationMachine;
  }

  get storedMachine(): StoredMachine<unknown> {
    this.#storedMachine ??= storedLogic(this.#config, this.#store('storedMachine'), this.machine);
    return this.#storedMachine;
  }

  with({ context = this.#context, ...options }: Partial<AnyOptions> & { context?: unknown }): ChartAgent {
    const { client } = options;
    const tools = client && this.#options.tools?.map((tool) => this.#onClient(tool, client));
    return new ChartAgent({ ...this.#options, ...(tools && { tools }), ...options }, context);
  }

  /** A sub-agent that shares our client moves with it, so that a test on a fake API cannot reach the real one. */
  #onClient(tool: AnyTool, client: Client): AnyTool {
    const agent = 'run' in tool ? agentBehind(tool.run) : undefined;
    if (!agent || optionsOf(agent)?.client !== this.#options.client) return tool;
    return { ...(tool as Tool), run: runOn(agent.with({ client }), (tool as Tool).run) };
  }

  run(prompt: Prompt, options: StartOptions = {}): Promise<FinishedResult<unknown>> {
    if (options?.onApproval === 'wait') {
      throw new TypeError("run: nobody could answer `onApproval: 'wait'`. Use start(), or pass a function.");
    }
    return this.#start('run', prompt, options, this.#options.store ? 'suspend' : 'refuse').result;
  }

  start(prompt: Prompt, options: StartOptions = {}): Exchange {
    return this.#start('start', prompt, options, 'wait');
  }

  resume(conversationId: string, options: ResumeOptions = {}): Exchange {
    const answers = readAnswers(options);
    return this.#join('resume', conversationId, options.takeOver ? 'takeOver' : 'resume', options, answers);
  }

  follow(conversationId: string, options: { signal?: AbortSignal } = {}): Exchange {
    checkFields('follow', options, { signal: abortSignal });
    return this.#join('follow', conversationId, 'follow', options);
  }

  stop(conversationId: string): Promise<FinishedResult<unknown>> {
    return this.#join('stop', conversationId, 'stop', {}).result;
  }

  sendEvent(conversationId: string, given: WorkflowEvent, options: { id?: string } = {}): Promise<boolean> {
    checkFields('sendEvent', { ...options, conversationId }, { id: name, conversationId: name }, ['conversationId']);
    const event = readHostEvent(this.#config.governor, given);
    const readInbox = async (): Promise<void> => {
      const opening = openingOf([], conversationId);
      const exchange = this.#storedHandle('sendEvent', opening, (stored) => stored.openToReadInbox(), {}, 'wait');
      exchange.suspend();
      // Another process that takes over meanwhile reads the inbox in our place.
      await exchange.result.catch((error: ExchangeError) => error.code === 'store_conflict' || Promise.reject(error));
    };
    return storedConversation(this.#config, this.#store('sendEvent'), conversationId).then((stored) =>
      stored.sendEvent(event, options.id ?? newId(), readInbox),
    );
  }

  load(conversationId: string): Promise<Conversation> {
    return storedConversation(this.#config, this.#store('load'), conversationId).then((stored) => stored.load());
  }

  fork(conversationId: string, options: ForkOptions = {}): Promise<string> {
    const point = readForkPoint(options);
    const { to = `conv_${newId()}` } = options;
    return storedConversation(this.#config, this.#store('fork'), conversationId).then((stored) =>
      stored.fork(point, to),
    );
  }

  asTool(options: SubAgentOptions): Tool {
    return subAgentTool(this as unknown as Agent, this.#config, options);
  }

  #start(method: string, prompt: Prompt, options: StartOptions, onApproval: ByDefault): Exchange {
    checkStartOptions(method, options);
    const {
      workflow,
      workflowInput,
      conversationId,
      exchangeId,
      kind,
      maxTurns,
      replace,
      pastEffects,
      adopt = true,
    } = options;
    const started = startedBy(this.#config, { prompt, kind, maxTurns }, exchangeId);
    const facts = [...importFacts(this.#config, options), started];
    const need = storeNeedIn(options);
    if (!need && !this.#options.store) {
      const opening = openingOf(facts);
      const open =
        (workflow || this.#config.governor) && (async () => withWorkflow(this.#config, opening, workflowInput));
      return this.#handle(opening, open, options, onApproval);
    }
    const id = conversationId ?? `conv_${newId()}`;
    const supersede = options.supersede
      ? () => this.stop(id).catch((error: Error) => Promise.reject(error.cause ?? error))
      : undefined;
    const opening = openingOf(facts, id);
    const start = {
      facts,
      given: opening.ledger,
      adopt,
      supersede,
      workflowInput,
      replace,
      pastEffects,
      isNew: id !== conversationId,
    };
    return this.#storedHandle(need ?? method, opening, (stored) => stored.openToStart(start), options, onApproval);
  }

  #join(method: string, id: string, intent: Intent, options: ResumeOptions, answers: Answers = {}): Exchange {
    checkFields(method, { conversationId: id }, { conversationId: name }, ['conversationId']);
    return this.#storedHandle(
      method,
      openingOf([], id),
      (stored, exchange) => stored.openToJoin(intent, answers, exchange),
      options,
      'wait',
    );
  }

  #storedHandle(
    need: string,
    opening: Opening,
    open: (stored: StoredConversation, exchange: LiveExchange) => Promise<Opening>,
    options: ResumeOptions,
    onApproval: ByDefault,
  ): Exchange {
    const store = this.#store(need);
    return this.#handle(
      opening,
      async (exchange) =>
        open(await storedConversation(this.#config, store, opening.conversationId as string), exchange),
      options,
      onApproval,
    );
  }

  #handle(
    opening: Opening,
    open: StartRequest['open'],
    { signal, context, onApproval }: ResumeOptions,
    byDefault: ByDefault,
  ): Exchange {
    const { inspect } = this.#options;
    const actor = createActor(sharedLogic, inspect && { inspect: (event) => observe(inspect, event) });
    const request = { config: this.#config, opening, open, context, onApproval: onApproval ?? byDefault, byDefault };
    return new ExchangeHandle(actor as Exchange['actor'], request, signal);
  }

  #store(need: string): Store {
    const { store } = this.#options;
    if (!store)
      throw new TypeError(`${need} needs a store. Pass one to createAgent, such as \`store: memoryStore()\`.`);
    return store;
  }
}

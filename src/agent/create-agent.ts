import { createActor } from 'xstate';
import { conversationMachine } from '../../machines/conversation.ts';
import { anything, type Check, checkFields, flag, list, name, oneOf } from '../fields.ts';
import type { Prompt } from '../history/message.ts';
import type { Client } from '../model/client.ts';
import { newId } from '../new-id.ts';
import type { AgentConfig } from '../runtime/config.ts';
import { readDecision } from '../runtime/consult.ts';
import { ConversationLogic } from '../runtime/conversation-logic.ts';
import { ExchangeLogic, sharedLogic } from '../runtime/exchange-logic.ts';
import {
  INPUT_FIELDS,
  imported,
  type Opening,
  openingOf,
  type StartRequest,
  startedBy,
} from '../runtime/start-request.ts';
import { observe } from '../runtime/watch.ts';
import { type Log, loadLog } from '../store/claim.ts';
import { type Conversation, forkConversation, loadConversation } from '../store/conversation.ts';
import type { Store } from '../store/store.ts';
import type { Tool } from '../tools/tool.ts';
import type { AnyTool } from '../tools/toolbox.ts';
import type { Agent, ResumeOptions, StartOptions } from './agent.ts';
import { type Exchange, ExchangeHandle, type FinishedResult } from './exchange.ts';
import type { ConversationMachine, ExchangeMachine, StoredMachine } from './machine-types.ts';
import { type AgentOptions, type AnyOptions, configOf } from './options.ts';
import { openToResume, openToStart, openToStop, storedLogic } from './stored.ts';
import { agentBehind, subAgentTool } from './sub-agent-tool.ts';

const LAUNCH_FIELDS: Record<string, Check> = {
  signal: (value) => (typeof Object(value).addEventListener === 'function' ? undefined : 'an AbortSignal'),
  context: anything,
  onApproval: (value) =>
    typeof value === 'function' || !oneOf(['wait', 'suspend'])(value) ? undefined : "'wait', 'suspend' or a function",
};
const START_FIELDS = {
  ...INPUT_FIELDS,
  ...LAUNCH_FIELDS,
  conversationId: name,
  exchangeId: name,
  supersede: flag,
  adopt: flag,
};
const RESUME_FIELDS = { ...LAUNCH_FIELDS, decisions: list };

/**
 * Makes an agent. It is cheap enough to call for each request, and throws at once on a wrong option.
 *
 * @example
 * const agent = createAgent({ client: new Anthropic(), model: 'claude-sonnet-5-6', tools: [read], maxTurns: 20 });
 * const { text } = await agent.run('What does main.ts do?');
 */
export function createAgent<Context = unknown, Output = undefined>(
  options: AgentOptions<Context, Output>,
): Agent<Context, Output> {
  return new ChartAgent(options as AnyOptions, undefined) as unknown as Agent<Context, Output>;
}

const OPTIONS = Symbol.for('turnchart.options');

/** What an agent was made with, by this copy of the package or another, or nothing if it is no agent. */
export function optionsOf(agent: object): AnyOptions | undefined {
  return (agent as Partial<ChartAgent>)[OPTIONS];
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
    this.#options = { ...options };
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
    const implementations = { ...conversationMachine.implementations, actors: { exchange: this.machine } };
    this.#conversationMachine ??= new ConversationLogic(implementations) as unknown as ConversationMachine;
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
    return { ...(tool as Tool), run: agent.with({ client }).asTool({ name: 'moved', description: '' }).run };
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
    checkFields('resume', { conversationId }, { conversationId: name }, ['conversationId']);
    checkFields('resume', options, RESUME_FIELDS);
    const decisions = (options.decisions ?? []).map((decision) => readDecision('resume: a decision', decision));
    return this.#launchStored(
      'resume',
      openingOf([], conversationId),
      (log) => openToResume(log, decisions),
      options,
      'wait',
    );
  }

  stop(conversationId: string): Promise<FinishedResult<unknown>> {
    return this.#launchStored('stop', openingOf([], conversationId), openToStop, {}, 'wait').result;
  }

  load(conversationId: string): Promise<Conversation> {
    return loadConversation(this.#store('load'), conversationId);
  }

  fork(conversationId: string, options: { at?: string; to?: string } = {}): Promise<string> {
    checkFields('fork', options, { at: name, to: name });
    return forkConversation(this.#store('fork'), conversationId, options.at, options.to ?? `conv_${newId()}`);
  }

  asTool(options: { name: string; description: string }): Tool {
    return subAgentTool(this as unknown as Agent, this.#config, options);
  }

  #start(method: string, prompt: Prompt, options: StartOptions, onApproval: StartRequest['onApproval']): Exchange {
    checkFields(method, options, START_FIELDS);
    const { messages, conversationId, exchangeId, kind, maxTurns, adopt = true } = options;
    if (messages && conversationId !== undefined) {
      throw new TypeError(
        `${method}: \`conversationId\` loads the history, so it cannot be combined with \`messages\`. Pass one of the two.`,
      );
    }
    const started = startedBy(this.#config, { prompt, kind, maxTurns }, exchangeId);
    const facts = [...imported(this.#config, messages), started];
    const need =
      conversationId !== undefined
        ? '`conversationId`'
        : options.supersede
          ? '`supersede`'
          : !adopt && '`adopt: false`';
    if (!need && !this.#options.store) return this.#launch(openingOf(facts), undefined, options, onApproval);
    const id = conversationId ?? `conv_${newId()}`;
    const supersede = options.supersede ? () => this.stop(id) : undefined;
    const open = (log: Log): Promise<Opening> => openToStart(this.#config, log, { facts, started, adopt, supersede });
    return this.#launchStored(need || method, openingOf(facts, id), open, options, onApproval);
  }

  #launchStored(
    need: string,
    opening: Opening,
    open: (log: Log) => Promise<Opening>,
    options: ResumeOptions,
    onApproval: StartRequest['onApproval'],
  ): Exchange {
    const store = this.#store(need);
    return this.#launch(
      opening,
      () => loadLog(store, opening.conversationId as string).then(open),
      options,
      onApproval,
    );
  }

  #launch(
    opening: Opening,
    open: StartRequest['open'],
    { signal, context, onApproval }: ResumeOptions,
    byDefault: StartRequest['onApproval'],
  ): Exchange {
    const { inspect } = this.#options;
    const actor = createActor(sharedLogic, inspect && { inspect: (event) => observe(inspect, event) });
    const request = { config: this.#config, opening, open, context, onApproval: onApproval ?? byDefault };
    return new ExchangeHandle(actor as Exchange['actor'], request, signal);
  }

  #store(need: string): Store {
    const { store } = this.#options;
    if (!store)
      throw new TypeError(`${need} needs a store. Pass one to createAgent, such as \`store: memoryStore()\`.`);
    return store;
  }
}

import { createActor } from 'xstate';
import * as z from 'zod';
import { conversationMachine } from '../../machines/conversation.ts';
import { anything, type Check, checkFields, flag, list, name, oneOf } from '../fields.ts';
import type { Prompt } from '../history/message.ts';
import type { Client } from '../model/client.ts';
import { readDecision } from '../runtime/consult.ts';
import { launchedMachine, provideEffects } from '../runtime/effects.ts';
import { INPUT_FIELDS, imported, newId, openingOf, startedBy } from '../runtime/open.ts';
import type { Plan } from '../runtime/plan.ts';
import { type Launch, launches, type Opening } from '../runtime/session.ts';
import { runSubAgent, subAgents } from '../runtime/sub-agent.ts';
import { observe } from '../runtime/watch.ts';
import { type Log, loadLog } from '../store/claim.ts';
import { type Conversation, forkConversation, loadConversation } from '../store/conversation.ts';
import type { Store } from '../store/store.ts';
import { defineTool, type Tool } from '../tools/tool.ts';
import type { AnyTool } from '../tools/toolbox.ts';
import type { Agent, ResumeOptions, StartOptions } from './agent.ts';
import { type Exchange, ExchangeHandle, type FinishedResult } from './exchange.ts';
import type { ConversationMachine, ExchangeMachine, StoredMachine } from './machine-types.ts';
import { type AgentOptions, type AnyOptions, planOf } from './options.ts';
import { openToResume, openToStart, openToStop, storedLogic } from './stored.ts';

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

/** For `checkAgent`, which rebuilds an agent on a fake API: the agent behind a sub-agent's `run`. */
export const agentsBehind = new WeakMap<object, Agent>();

/** What an agent was made with, or nothing if it is no agent. */
export function optionsOf(agent: object): AnyOptions | undefined {
  return ChartAgent.optionsOf(agent);
}

class ChartAgent {
  readonly #options: AnyOptions;
  readonly #context: unknown;
  readonly #plan: Plan;
  #machine: ExchangeMachine<unknown> | undefined;
  #conversationMachine: ConversationMachine | undefined;
  #storedMachine: StoredMachine<unknown> | undefined;

  constructor(options: AnyOptions, context: unknown) {
    this.#plan = planOf(options);
    this.#plan.contextFor = typeof context === 'function' ? (context as Plan['contextFor']) : () => context;
    this.#options = { ...options };
    this.#context = context;
  }

  static optionsOf(agent: object): AnyOptions | undefined {
    return #options in agent ? agent.#options : undefined;
  }

  get machine(): ExchangeMachine<unknown> {
    this.#machine ??= provideEffects(this.#plan);
    return this.#machine;
  }

  get conversationMachine(): ConversationMachine {
    this.#conversationMachine ??= conversationMachine.provide({
      actors: { exchange: this.machine },
    }) as ConversationMachine;
    return this.#conversationMachine;
  }

  get storedMachine(): StoredMachine<unknown> {
    this.#storedMachine ??= storedLogic(this.#plan, this.#store('storedMachine'), this.machine);
    return this.#storedMachine;
  }

  with({ context = this.#context, ...options }: Partial<AnyOptions> & { context?: unknown }): ChartAgent {
    const { client } = options;
    const tools = client && this.#options.tools?.map((tool) => this.#onClient(tool, client));
    return new ChartAgent({ ...this.#options, ...(tools && { tools }), ...options }, context);
  }

  /** A sub-agent that shares our client moves with it, so that a test on a fake API cannot reach the real one. */
  #onClient(tool: AnyTool, client: Client): AnyTool {
    const agent = 'run' in tool ? (agentsBehind.get(tool.run) as ChartAgent | undefined) : undefined;
    if (!agent || agent.#options.client !== this.#options.client) return tool;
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
    checkFields('resume', { ...options, conversationId }, { ...RESUME_FIELDS, conversationId: name }, [
      'conversationId',
    ]);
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
    const run = (): never => {
      throw new Error('A sub-agent runs only as a tool of another agent. Use its own run() here.');
    };
    subAgents.set(run, (input, seat, toolCallId) =>
      runSubAgent(this.#plan, launchedMachine, (input as { prompt: string }).prompt, seat, toolCallId),
    );
    agentsBehind.set(run, this as unknown as Agent);
    const prompt = z.string().describe('The task, with all that is needed to do it: the agent sees nothing else.');
    return defineTool({ ...options, input: z.object({ prompt }), run });
  }

  #start(method: string, prompt: Prompt, options: StartOptions, onApproval: Launch['onApproval']): Exchange {
    checkFields(method, options, START_FIELDS);
    const { messages, conversationId, exchangeId, kind, maxTurns, adopt = false } = options;
    if (messages && conversationId !== undefined) {
      throw new TypeError(
        `${method}: \`conversationId\` loads the history, so it cannot be combined with \`messages\`. Pass one of the two.`,
      );
    }
    const started = startedBy(this.#plan, { prompt, kind, maxTurns }, exchangeId);
    const facts = [...imported(this.#plan, messages), started];
    if (conversationId === undefined && !this.#options.store) {
      const opening = openingOf(facts);
      return this.#launch(opening, () => opening, options, onApproval);
    }
    const id = conversationId ?? `conv_${newId()}`;
    const supersede = options.supersede ? () => this.stop(id) : undefined;
    const open = (log: Log): Promise<Opening> => openToStart(this.#plan, log, { facts, started, adopt, supersede });
    return this.#launchStored('`conversationId`', openingOf(facts, id), open, options, onApproval);
  }

  #launchStored(
    need: string,
    fallback: Opening,
    open: (log: Log) => Promise<Opening>,
    options: ResumeOptions,
    onApproval: Launch['onApproval'],
  ): Exchange {
    const store = this.#store(need);
    return this.#launch(
      fallback,
      () => loadLog(store, fallback.conversationId as string).then(open),
      options,
      onApproval,
    );
  }

  #launch(
    fallback: Opening,
    open: Launch['open'],
    { signal, context, onApproval }: ResumeOptions,
    byDefault: Launch['onApproval'],
  ): Exchange {
    const { inspect } = this.#options;
    const actor = createActor(launchedMachine, {
      input: undefined as never,
      inspect: inspect && ((event) => observe(inspect, event)),
    });
    const launch: Launch = { plan: this.#plan, open, fallback, context, onApproval: onApproval ?? byDefault };
    launches.set(actor, launch);
    return new ExchangeHandle(actor, launch, signal);
  }

  #store(need: string): Store {
    const { store } = this.#options;
    if (!store)
      throw new TypeError(`${need} needs a store. Pass one to createAgent, such as \`store: memoryStore()\`.`);
    return store;
  }
}

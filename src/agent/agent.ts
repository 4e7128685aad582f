import type { AnyStateMachine } from 'xstate';
import type * as z from 'zod';
import type { ExchangeKind } from '../history/input.ts';
import type { Message, Prompt } from '../history/message.ts';
import type { Decision, ProvidedResult, ResultBody } from '../ledger/result.ts';
import type { WorkflowState } from '../ledger/workflow.ts';
import type { OnApproval } from '../runtime/hooks.ts';
import type { Conversation } from '../store/log/conversation.ts';
import type { ToolPolicy } from '../tools/policy.ts';
import type { InputSchema } from '../tools/schema.ts';
import type { InputOf, Tool } from '../tools/tool.ts';
import type { TypesOf, WorkflowTypes } from '../workflow/inferred.ts';
import type { Exchange, FinishedResult } from './exchange.ts';
import type { ConversationMachine, ExchangeMachine, StoredMachine } from './machine-types.ts';
import type { AgentOptions } from './options.ts';

interface SharedOptions<Context> {
  signal?: AbortSignal;
  /** The host's value, for tools, predicates and hooks. It is never stored or inspected. */
  context?: Context;
  /** `start` and `resume` wait by default. `run` suspends if there is a store, and otherwise fails. */
  onApproval?: OnApproval<Context>;
}

/** What `run` and `start` take after the prompt. */
export interface StartOptions<Context = unknown, WorkflowInput = unknown> extends SharedOptions<Context> {
  /** The history to continue, such as an earlier `result.messages`. */
  messages?: readonly Message[];
  /** With `messages`, the `workflow` of the result that they come from. */
  workflow?: WorkflowState | undefined;
  /** The input of the workflow's machine. It is read only by the Exchange with which the workflow begins. */
  workflowInput?: WorkflowInput;
  /** The stored conversation to continue or begin. An agent with a store makes up an id if given none. */
  conversationId?: string;
  /** An id of your own, such as a request's. A conversation refuses one that it has seen, so input is never doubled. */
  exchangeId?: string;
  kind?: ExchangeKind;
  maxTurns?: number;
  /** Aborts the conversation's unfinished Exchange, where otherwise `start` would fail. */
  supersede?: boolean;
  /**
   * Edits or regenerates: this Exchange and the later ones leave the history and the transcript first. The model is told of
   * the calls with side effects that ran in them, and a workflow keeps its state.
   */
  replace?: string;
  /** With `replace`, `false` refuses with `has_side_effects` if any such call has started. */
  pastEffects?: boolean;
  /** `false` keeps a stored conversation's own `system` and tools, and with them its thinking and its cache. */
  adopt?: boolean;
}

/** What `resume` takes after the conversation's id. */
export interface ResumeOptions<Context = unknown> extends SharedOptions<Context> {
  decisions?: readonly Decision[];
  /** For the calls in `pendingResults`. An invalid one is refused, and nothing changes. */
  results?: readonly ProvidedResult[];
  /** Takes the Exchange even from a live owner, as a lone server may when it starts. */
  takeOver?: boolean;
}

/** What `fork` takes after the conversation's id. A fork from inside an Exchange begins suspended, so `resume` it. */
export interface ForkOptions {
  /** An Exchange, to copy through its end, or a model call or a tool call, to stop just before it. */
  at?: string;
  /** With a tool call: goes on as if it had given this. */
  result?: ResultBody;
  /** With an Exchange: stops at its start, and gives it this prompt in place of its own. */
  prompt?: Prompt;
  /** The copy's id. */
  to?: string;
}

/** The options may be left out unless a tool or a hook needs a `context`. */
type Rest<Context, Options> = undefined extends Context
  ? [options?: Options]
  : [options: Options & { context: Context }];

/** A model, its tools and its limits. It holds no conversation, so one agent serves any number at once. */
export interface Agent<Context = unknown, Output = unknown, Workflow extends WorkflowTypes = WorkflowTypes> {
  /** Runs one Exchange to its end. */
  run(
    prompt: Prompt,
    ...options: Rest<Context, StartOptions<Context, Workflow['input']>>
  ): Promise<FinishedResult<Output, Workflow['state']>>;
  /** Starts one Exchange, and returns its handle. */
  start(
    prompt: Prompt,
    ...options: Rest<Context, StartOptions<Context, Workflow['input']>>
  ): Exchange<Output, Workflow>;
  /**
   * Goes on with a conversation's unfinished Exchange. While another process owns it, this follows and hands over the
   * decisions, and takes over when that process lets go. On an idle conversation it gives the last result again.
   */
  resume(conversationId: string, ...options: Rest<Context, ResumeOptions<Context>>): Exchange<Output, Workflow>;
  /**
   * A handle on a conversation's latest Exchange, wherever it runs: its events from the beginning, then live. It runs
   * nothing. What you ask of it reaches the owner, except that `signal` and `suspend()` only end the following.
   */
  follow(conversationId: string, options?: { signal?: AbortSignal }): Exchange<Output, Workflow>;
  /** Aborts a conversation's unfinished Exchange, in whichever process it runs. */
  stop(conversationId: string): Promise<FinishedResult<Output, Workflow['state']>>;
  /**
   * Sends an event to a conversation's workflow, from any process, and says whether it was taken. It waits for a governed
   * call in flight, and starts no Exchange. A repeat with the same `id` does nothing.
   */
  sendEvent(conversationId: string, event: Workflow['event'], options?: { id?: string }): Promise<boolean>;
  /** Reads a conversation, and runs nothing. */
  load(conversationId: string): Promise<Conversation<Workflow['state']>>;
  /** Copies a conversation up to some point, by default the end of its last finished Exchange. Gives the copy's id. */
  fork(conversationId: string, options?: ForkOptions): Promise<string>;
  /**
   * This agent as a tool. Abort goes down to it; its events, usage and requests come up. Its input is `{ prompt }`, unless
   * you pass a schema as `input`, and as `prompt` the way to make a prompt of that.
   */
  asTool<Schema extends InputSchema = z.ZodObject<{ prompt: z.ZodString }>, const Name extends string = string>(
    options: Omit<ToolPolicy<InputOf<Schema>, Context>, 'readOnly' | 'idempotent'> & {
      name: Name;
      description: string;
      input?: Schema;
      prompt?: (input: InputOf<Schema>) => Prompt | Promise<Prompt>;
    },
  ): Tool<Context, Name, InputOf<Schema>, Output extends undefined ? string : Output>;
  /** The same agent with the host's value bound, or a function of a machine's `input.scope` that gives it. */
  with<Scope = unknown>(options: {
    context: Context | ((scope: Scope) => Context);
  }): Agent<Context | undefined, Output, Workflow>;
  /** The same agent with another workflow. */
  with<Machine extends AnyStateMachine>(
    options: Partial<AgentOptions<Context, Output>> & { workflow: { machine: Machine } },
  ): Agent<Context, Output, TypesOf<Machine>>;
  /** The same agent with other options, such as another `client`, `store` or `inspect`. */
  with(options: Partial<AgentOptions<Context, Output>>): Agent<Context, Output, Workflow>;
  /** The Exchange chart, to invoke with `{ prompt, messages?, scope? }`. It uses no store. */
  readonly machine: ExchangeMachine<Output, Workflow['state']>;
  /** A chart that keeps a history and runs an Exchange for each `{ type: 'input', prompt }`. It uses no store. */
  readonly conversationMachine: ConversationMachine;
  /** A stored Exchange, to invoke with `{ conversationId, prompt }`. Its persisted snapshot holds only ids. */
  readonly storedMachine: StoredMachine<Output, Workflow['state']>;
}

import type { AnyStateMachine, InspectionEvent } from 'xstate';
import type * as z from 'zod';
import { DEFAULT_SETTINGS, type ToolTraits } from '../../machines/exchange/context.ts';
import { type Client, isFirstParty, isLegacyBedrock } from '../api/client.ts';
import { type CompactionOptions, checkParams } from '../api/options.ts';
import type { Prefix, RequestParams } from '../api/request.ts';
import { type Check, checkFields, count, flag, func, list, name, object, withMethods } from '../fields.ts';
import { isBlankText } from '../history/message.ts';
import { copyJson } from '../json/sendable.ts';
import { type AgentConfig, isGoverned } from '../runtime/config.ts';
import type { Hooks, StopWhen } from '../runtime/hooks.ts';
import type { Instrument } from '../runtime/instrument.ts';
import { DEFAULT_LEASE_MS, type Store } from '../store/store.ts';
import { frozen } from '../to-host.ts';
import { checkCombinations } from '../tools/combinations.ts';
import { nameOfTool } from '../tools/definition.ts';
import { formatOf } from '../tools/output-format.ts';
import { isZodSchema } from '../tools/schema.ts';
import { checkStrictLimits } from '../tools/strict.ts';
import type { LoopTool } from '../tools/tool.ts';
import { type AnyTool, readTools } from '../tools/toolbox.ts';
import { agentBehind } from './lookup.ts';
import { governorFor, type WorkflowOptions } from './workflow-option.ts';

/** What `createAgent` takes. */
export interface AgentOptions<
  Context = unknown,
  Output = undefined,
  Machine extends AnyStateMachine = AnyStateMachine,
> {
  /** Your SDK client. turnchart never makes one, and never reads a key. */
  client: Client;
  model: string;
  system?: Prefix['system'];
  tools?: readonly AnyTool<Context>[];
  /** 16,000 by default. */
  maxTokens?: number;
  /** Any Messages field that no option owns, such as `thinking` or `betas`. */
  params?: RequestParams;
  /** How many assistant turns one Exchange may complete. Unset or 0 means no limit. */
  maxTurns?: number;
  /** When a limit stops the Exchange, asks for an answer with one more uncounted call. */
  wrapUp?: boolean;
  /** Asked after each tool turn, those of sub-agents too. True stops the Exchange with `stop_condition`. */
  stopWhen?: StopWhen<Context>;
  /** The schema of the answer. An invalid answer is sent back to the model once. */
  output?: z.core.$ZodType<Output>;
  /** 5 attempts, the first included, with waits from 500 ms up to 60 s by default. */
  retry?: { attempts?: number; baseDelayMs?: number; maxDelayMs?: number };
  /** Tried in order when the attempts on a model are spent. */
  fallbackModels?: readonly string[];
  /** The longest wait for an event other than a ping. 600,000 by default. */
  stallTimeoutMs?: number;
  /** 64 by default. A call that awaits approval or a result is not counted. */
  maxConcurrentTools?: number;
  /** 100,000 by default. A longer result keeps its head and its tail. */
  maxToolResultChars?: number;
  /** Prompt caching, on by default. */
  cache?: boolean;
  /** Lets the server hold the history. Off by default, since threads are not eligible for zero data retention. */
  thread?: boolean;
  /** Has the API summarise the history once it reaches this size, or overflows. */
  compaction?: CompactionOptions;
  hooks?: Hooks<Context, NoInfer<Output>>;
  /** Your own statechart, which says when each of some tools may be called. */
  workflow?: WorkflowOptions<Machine>;
  store?: Store;
  /** How long a silent process keeps its Exchange before another may take it over. 15,000 by default. */
  leaseMs?: number;
  /** An XState inspection callback. */
  inspect?: (event: InspectionEvent) => void;
  /** Called once for each Exchange, in its caller's async context. `turnchart/otel` gives one. */
  instrument?: () => Instrument;
}

export type AnyOptions = AgentOptions<unknown, unknown>;

const STORE_METHODS = ['load', 'append', 'renew', 'poll', 'post', 'read', 'discard'];

const FIELDS: Record<keyof AgentOptions, Check> = {
  client: (client) => withMethods('an SDK client, such as new Anthropic()', ['create'])(Object(client).beta?.messages),
  model: name,
  system: (value) => (typeof value === 'string' ? undefined : list(value) && 'a string or text blocks'),
  tools: list,
  maxTokens: (value) => (Number.isFinite(value) ? count(1)(value) : 'a whole number, 1 or more'),
  params: object,
  maxTurns: count(0, ' (0 means no limit)'),
  wrapUp: flag,
  stopWhen: func,
  output: (value) => (isZodSchema(value) ? undefined : 'a zod 4 schema'),
  retry: object,
  fallbackModels: (value) => (Array.isArray(value) && !value.some(name) ? undefined : 'an array of model names'),
  stallTimeoutMs: count(1),
  maxConcurrentTools: count(1),
  maxToolResultChars: count(1),
  cache: flag,
  thread: flag,
  compaction: object,
  hooks: object,
  workflow: object,
  store: withMethods(`a store, such as memoryStore(), with the methods ${STORE_METHODS.join(', ')}`, STORE_METHODS),
  leaseMs: (value) => count(1)(value) ?? ((value as number) > 86_400_000 ? 'a day at most' : undefined),
  inspect: func,
  instrument: func,
};

const MISPLACED = {
  thinking: 'A Messages field goes in `params`.',
  betas: 'A Messages field goes in `params`.',
  tool_choice: 'A Messages field goes in `params`.',
  temperature: 'The API no longer takes it.',
  context: 'Pass it to run() or start(), or bind it with agent.with({ context }).',
  onApproval: 'Pass it to run() or start().',
  workflowInput: 'Pass it to run() or start().',
};

/** JSON has no Infinity, and the chart's context is JSON. */
const finite = (value: number): number => Math.min(value, Number.MAX_SAFE_INTEGER);

export function configOf(options: AnyOptions, contextFor: AgentConfig['contextFor']): AgentConfig {
  checkOptions(options);
  const { client, model, system, retry, hooks = {}, stopWhen, output, params = {} } = options;
  const { definitions, tools } = readTools(options.tools ?? []);
  const governor = options.workflow && governorFor(options.workflow, tools, definitions.map(nameOfTool));
  const format = output && formatOf(output);
  checkCombinations(definitions);
  checkStrictLimits(definitions, format?.schema);
  const blocks = typeof system === 'string' ? undefined : system?.filter((block) => !isBlankText(block));
  const isBlank = blocks ? blocks.length === 0 : !(system as string | undefined)?.trim();
  const prefix = { system: isBlank ? undefined : copyJson(blocks ?? system), tools: definitions };
  checkParams('createAgent', params, { output: Boolean(output), compaction: Boolean(options.compaction), prefix });
  return {
    client,
    tools,
    governor,
    hooks,
    stopWhen,
    output,
    instrument: options.instrument,
    prefix,
    request: {
      maxTokens: options.maxTokens ?? 16_000,
      params: copyJson(params),
      cache: options.cache === false ? 'off' : isLegacyBedrock(client) ? 'last_block' : 'top_level',
      summaryInstructions: options.compaction?.instructions,
      thread: options.thread === true && isFirstParty(client),
      format,
    },
    maxTurns: options.maxTurns ?? 0,
    stallTimeoutMs: options.stallTimeoutMs ?? 600_000,
    leaseMs: options.leaseMs ?? DEFAULT_LEASE_MS,
    maxToolResultChars: options.maxToolResultChars ?? 100_000,
    contextFor,
    settings: frozen({
      models: [model, ...(options.fallbackModels ?? [])],
      retry: {
        attempts: finite(retry?.attempts ?? DEFAULT_SETTINGS.retry.attempts),
        baseDelayMs: finite(retry?.baseDelayMs ?? DEFAULT_SETTINGS.retry.baseDelayMs),
        maxDelayMs: finite(retry?.maxDelayMs ?? DEFAULT_SETTINGS.retry.maxDelayMs),
      },
      tools: Object.fromEntries(
        [...tools].map(([name, tool]) => [name, traitsOf(tool, isGoverned({ governor }, name))]),
      ),
      maxConcurrentTools: finite(options.maxConcurrentTools ?? DEFAULT_SETTINGS.maxConcurrentTools),
      compactAtTokens: finite(options.compaction?.atTokens ?? 0),
      wrapUp: options.wrapUp ?? false,
      reviewsAnswer: Boolean(output || hooks.beforeFinish),
      asksForBrief: Boolean(hooks.beforeLlmCall),
      checksProgress: Boolean(stopWhen),
    }),
  };
}

function checkOptions(options: AnyOptions): void {
  for (const [key, advice] of Object.entries(MISPLACED)) {
    if (Object(options)[key] !== undefined)
      throw new TypeError(`createAgent: there is no option \`${key}\`. ${advice}`);
  }
  checkFields('createAgent', options, FIELDS, ['client', 'model']);
  const { retry, hooks, compaction } = options;
  if (retry)
    checkFields('createAgent: retry', retry, {
      attempts: count(1, ' (it includes the first)'),
      baseDelayMs: count(0),
      maxDelayMs: count(0),
    });
  if (hooks)
    checkFields('createAgent: hooks', hooks, {
      beforeLlmCall: func,
      beforeToolCall: func,
      afterToolCall: func,
      beforeFinish: func,
    });
  if (compaction)
    checkFields('createAgent: compaction', compaction, { atTokens: count(1), instructions: name }, ['atTokens']);
}

function traitsOf(
  { readOnly, idempotent, exclusive = false, needsApproval, run }: LoopTool,
  governed: boolean,
): ToolTraits {
  const isSubAgent = agentBehind(run) !== undefined;
  return {
    early: readOnly === true && !exclusive && needsApproval !== true && !isSubAgent && !governed && run !== undefined,
    exclusive,
    repeatable: Boolean(readOnly || idempotent || isSubAgent),
    governed,
  };
}

import type { FinishedResult } from '../../agent/exchange.ts';
import { anything, type Check, checkFields, count, func, list, name, oneOf } from '../../fields.ts';
import type { Message, Prompt } from '../../history/message.ts';
import type { ExchangeEvent } from '../../ledger/events.ts';
import type { ExchangeResult } from '../../ledger/result.ts';
import type { WorkflowEvent, WorkflowState } from '../../ledger/workflow.ts';
import type { FakeRequest, Script } from '../fake/script.ts';
import { arrayOf, recordOf } from '../option-checks.ts';
import { type AnyModel, anyModel, isAnyModel, valuesByTool } from './any-model.ts';
import { DISTURBANCES, type Disturbance } from './moves.ts';
import { choicesIn } from './schedule.ts';

/** An agent that runs without a `context`. Bind one with `agent.with({ context })`. */
interface Runnable<Output> {
  run(prompt: Prompt): Promise<FinishedResult<Output>>;
}

/** How things stand after a step. `events` and `requests` include the sub-agents', and those from before a crash. */
export interface CheckStep<World = undefined> {
  world: World;
  /** Where the workflow stands. An agent that has none leaves this out. */
  workflow: WorkflowState;
  events: ExchangeEvent[];
  requests: FakeRequest[];
}

/** How a variant ended. */
export interface CheckOutcome<World = undefined, Output = unknown> extends CheckStep<World> {
  result: ExchangeResult<Output>;
}

/** What `checkAgent` takes. */
export interface CheckOptions<World = undefined, Output = unknown> {
  /** Makes what the tools act on, afresh for each variant. It outlives a crash. */
  world?: () => World | Promise<World>;
  /** Called after each variant, whatever its outcome. */
  cleanup?: (world: World) => unknown;
  /** A function is called for each variant and again after each crash, so what it keeps in memory is lost. */
  agent: Runnable<Output> | ((world: World) => Runnable<Output> | Promise<Runnable<Output>>);
  prompt: Prompt;
  /** The history that the prompt continues. */
  messages?: readonly Message[];
  /** The input of the workflow's machine. */
  workflowInput?: unknown;
  /** What the model says when nothing goes wrong, or `anyModel()`. */
  script: Script | AnyModel;
  /** The script of each sub-agent, by its tool's name. Each call of it starts at the first step. `anyModel` plays the rest. */
  subAgents?: Record<string, Script>;
  /** What the host may send to the workflow, at any point. With a script, each entry is sent once at most. */
  events?: readonly WorkflowEvent[];
  /** The results to provide, by the name of a tool that has no `run`. By default they are drawn from its `output`. */
  outputs?: Record<string, readonly unknown[]>;
  /** Asked when a variant has ended. One is broken if it throws, or gives anything falsy but `undefined`. */
  invariants?: Record<string, (outcome: CheckOutcome<World, Output>) => unknown>;
  /** Like `invariants`, and asked after every step. */
  stepInvariants?: Record<string, (step: CheckStep<World>) => unknown>;
  /** States of the workflow. The check fails unless some variant gets to each. */
  reaches?: readonly string[];
  /** The most disturbances in one variant. 1 by default. */
  depth?: number;
  /** The disturbances that cannot happen to this agent. */
  skip?: readonly Disturbance[];
  /** Runs only this variant, as a failure names it. */
  only?: string;
  /** The longest wait for a tool or a hook. 5,000 by default. */
  timeoutMs?: number;
  /** With a script, the check fails if it needs more than this, 20,000 by default. `anyModel` stops its search at 550. */
  maxVariants?: number;
}

const script: Check = (value) => func(value) && list(value) && 'an array of steps or a function';
const disturbance = oneOf(DISTURBANCES);

const FIELDS: Record<keyof CheckOptions, Check> = {
  world: func,
  cleanup: func,
  agent: (value) => (Object(value) === value ? undefined : 'an agent, or a function that makes one'),
  prompt: anything,
  messages: list,
  workflowInput: anything,
  script(value) {
    if (value === anyModel) return 'what `anyModel()` returns';
    return isAnyModel(value) ? undefined : script(value) && 'an array of steps, a function or anyModel()';
  },
  subAgents: recordOf(script, 'an object of scripts, by tool name'),
  invariants: recordOf(func, 'an object of functions, by name'),
  events: arrayOf((event) => name(Object(event).type), "an array of events, such as [{ type: 'confirmed' }]"),
  outputs: valuesByTool,
  stepInvariants: recordOf(func, 'an object of functions, by name'),
  reaches: arrayOf(name, 'an array of state names'),
  depth: count(0),
  skip: arrayOf(disturbance, `an array of ${disturbance('')}`),
  only: (value) =>
    typeof value === 'string' && choicesIn(value) ? undefined : "a variant as a failure names it, such as '4.crash'",
  timeoutMs: count(1),
  maxVariants: count(1),
};

export function checkOptions(options: unknown): void {
  checkFields('checkAgent', options, FIELDS, ['agent', 'prompt', 'script']);
}

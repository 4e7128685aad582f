import type { FinishedResult } from '../../agent/exchange.ts';
import { anything, type Check, checkFields, count, func, list, oneOf } from '../../fields.ts';
import { isObject } from '../../history/json.ts';
import type { Message, Prompt } from '../../history/message.ts';
import type { ExchangeEvent } from '../../ledger/events.ts';
import type { ExchangeResult } from '../../ledger/result.ts';
import type { FakeRequest, Script } from '../fake/script.ts';
import { DISTURBANCES, type Disturbance } from './moves.ts';

/** An agent that runs without a `context`. Bind one with `agent.with({ context })`. */
interface Runnable<Output> {
  run(prompt: Prompt): Promise<FinishedResult<Output>>;
}

/** How a variant ended. `events` and `requests` include the sub-agents', and those from before a crash. */
export interface CheckOutcome<World = undefined, Output = unknown> {
  world: World;
  result: ExchangeResult<Output>;
  events: ExchangeEvent[];
  requests: FakeRequest[];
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
  /** What the model says when nothing goes wrong. */
  script: Script;
  /** The script of each sub-agent, by its tool's name. Each call of it starts at the first step. */
  subAgents?: Record<string, Script>;
  /** Asked when a variant has ended. One is broken if it throws, or gives anything falsy but `undefined`. */
  invariants?: Record<string, (outcome: CheckOutcome<World, Output>) => unknown>;
  /** The most disturbances in one variant. 1 by default. */
  depth?: number;
  /** The disturbances that cannot happen to this agent. */
  skip?: readonly Disturbance[];
  /** Runs only this variant, as a failure names it. */
  only?: string;
  /** The longest wait for a tool or a hook. 5,000 by default. */
  timeoutMs?: number;
  /** The check fails if it would need more. 20,000 by default. */
  maxVariants?: number;
}

/** The name of the variant with no disturbance. Any other is its detours, such as `4.crash+7.deny`. */
export const ORDINARY = 'ordinary';

const script: Check = (value) => func(value) && list(value) && 'an array of steps or a function';
const each =
  (check: Check, what: string): Check =>
  (value) =>
    isObject(value) && !Object.values(value).some(check) ? undefined : what;
const disturbance = oneOf(DISTURBANCES);

const FIELDS: Record<keyof CheckOptions, Check> = {
  world: func,
  cleanup: func,
  agent: (value) => (Object(value) === value ? undefined : 'an agent, or a function that makes one'),
  prompt: anything,
  messages: list,
  script,
  subAgents: each(script, 'an object of scripts, by tool name'),
  invariants: each(func, 'an object of functions, by name'),
  depth: count(0),
  skip: (value) => (Array.isArray(value) && !value.some(disturbance) ? undefined : `an array of ${disturbance('')}`),
  only: (value) =>
    value === ORDINARY || (typeof value === 'string' && /^\d+\.\w+(\+\d+\.\w+)*$/.test(value))
      ? undefined
      : "a variant as a failure names it, such as '4.crash'",
  timeoutMs: count(1),
  maxVariants: count(1),
};

export function checkOptions(options: unknown): void {
  checkFields('checkAgent', options, FIELDS, ['agent', 'prompt', 'script']);
}

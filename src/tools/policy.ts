import type { BetaRunnableTool } from '@anthropic-ai/sdk/lib/tools/BetaRunnableTool';
import type { BetaTool } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { type Check, checkFields, count, flag, list, object, oneOf } from '../fields.ts';

/** How the loop may treat a tool. Without any of these it runs in parallel, and at most once. */
export interface ToolPolicy<Input = unknown, Context = unknown> {
  /** May start while the reply still streams, and may run again after a crash. */
  readOnly?: boolean;
  /** May run again after a crash. */
  idempotent?: boolean;
  /** Waits for the earlier calls of its turn, and the later ones wait for it. */
  exclusive?: boolean;
  needsApproval?: boolean | ((input: Input, options: { context: Context }) => boolean | Promise<boolean>);
  /** Fires the tool's signal, and answers the model with an error. */
  timeoutMs?: number;
}

/** The input of a tool whose type no longer says what it is, as in the SDK. A predicate may annotate it. */
export type AnyInput = ReturnType<BetaRunnableTool['parse']>;

/** More fields for the API's tool definition. */
export type ToolParams = Omit<BetaTool, 'name' | 'description' | 'input_schema'>;

/** The checks of the policy fields, for all that takes them. */
export const POLICY_FIELDS: Record<keyof ToolPolicy, Check> = {
  readOnly: flag,
  idempotent: flag,
  exclusive: flag,
  needsApproval: (value) => (typeof value === 'function' ? undefined : flag(value) && 'true, false or a function'),
  timeoutMs: count(1),
};

const orNull =
  (check: Check): Check =>
  (value) =>
    value === null ? undefined : check(value);

/** The checks of what the API's definition of a tool may hold beside its name, description and schema. */
export const PARAM_FIELDS: Record<keyof ToolParams, Check> = {
  strict: flag,
  defer_loading: flag,
  allowed_callers: list,
  cache_control: orNull(object),
  eager_input_streaming: orNull(flag),
  input_examples: list,
  type: orNull(oneOf(['custom'])),
};

const LIKE_POLICY = /^((needs?|requires?)_?ap+r\w*|read_?only|idempot\w*|exclusive?|timeout_?ms)$/i;

/**
 * The policy on an object that may have other fields too, checked. One that looks like a policy field, and is none,
 * is refused: a misspelt `needsApproval` must not fail open.
 */
export function policyIn(owner: string, tool: Record<string, unknown>): ToolPolicy {
  // In a class, `timeout` is as likely to be the tool's own setting.
  const isLookalike = (key: string): boolean =>
    LIKE_POLICY.test(key) || (key === 'timeout' && tool.constructor === Object);
  const policy: Record<string, unknown> = {};
  for (const key of [...Object.keys(POLICY_FIELDS), ...Object.keys(tool).filter(isLookalike)]) {
    const value = tool[key];
    if (value !== undefined) policy[key] = typeof value === 'function' ? value.bind(tool) : value;
  }
  checkFields(owner, policy, POLICY_FIELDS);
  return policy;
}

import type { Proposal, ToolExecutionInput } from '../../machines/tool-execution.ts';
import { anything, checkFields, oneOf, text } from '../fields.ts';
import type { ToolUse } from '../history/message.ts';
import { copyJson } from '../json/sendable.ts';
import { canonical } from '../json/text.ts';
import type { Decision } from '../ledger/result.ts';
import { messageOf } from '../thrown.ts';
import { copied } from '../to-host.ts';
import type { Parsed } from '../tools/schema.ts';
import type { LoopTool } from '../tools/tool.ts';
import { isGoverned } from './config.ts';
import type { HostCall } from './host-call.ts';
import type { LiveExchange } from './live-exchange.ts';
import { isUnbounded, proposalOf, shownAs } from './shown-input.ts';

/** A hook may return what it was given, spread, with its changes. */
export const ECHOED = { toolCallId: anything, name: anything, input: anything };

const VERDICT_FIELDS = {
  action: oneOf(['allow', 'deny', 'ask']),
  reason: text,
  ...ECHOED,
  approval: anything,
};

/** How a check ended. `value` is what the tool will get, and need not be JSON. `input` is what it was parsed from. */
export type Checked =
  | { verdict: 'passed'; value: unknown; input: unknown }
  | { verdict: 'gated'; value: unknown; proposal: Proposal }
  | { verdict: 'denied'; reason?: string }
  | { verdict: 'invalid'; problem: string };

/** All that one check needs. */
export interface Check {
  exchange: LiveExchange;
  tool: LoopTool;
  call: ToolUse;
  hostCall: HostCall;
}

/** Takes a call through validation, `beforeToolCall`, validation again, and `needsApproval`. Throws if a hook does. */
export async function checkCall(check: Check, { badInput }: ToolExecutionInput): Promise<Checked> {
  const { exchange, tool, call, hostCall } = check;
  if (badInput !== undefined) return { verdict: 'invalid', problem: `It is not valid JSON input: ${badInput}` };
  // Read now, so that a `context` function which throws does so before the tool runs.
  const context = exchange.hostContext;
  const judged = await judge(check, call.input);
  if (judged.verdict === 'denied' || judged.verdict === 'invalid') return judged;
  const { value, input, isAsked } = judged;
  const { needsApproval } = tool;
  // Only a plain `false` waives approval: a predicate that forgot to return has not said no.
  const isGated =
    isAsked ||
    (!tool.readOnly && exchange.isInGuardedFork) ||
    (typeof needsApproval === 'function'
      ? hostCall.isOver || (await needsApproval(copied(value) as never, hostCall.options(context))) !== false
      : needsApproval === true);
  return isGated ? { verdict: 'gated', value, proposal: proposalOf(value, input, call.input) } : judged;
}

/**
 * Checks an approved call just before it runs. Input that the approver changed is judged like the model's. Otherwise
 * the policy can only deny it, since what runs must be what the approver saw. `kept` is lost with a restart.
 */
export async function recheckCall(
  check: Check,
  proposal: Proposal,
  approval: Decision,
  kept: Parsed | undefined,
): Promise<Checked> {
  if (approval.input !== undefined) return judge(check, approval.input, approval);
  const parsed = kept ?? (await reparse(check.tool, proposal));
  if (parsed.problem !== undefined) return { verdict: 'invalid', problem: parsed.problem };
  const { action, reason } = await askPolicy(
    check,
    proposal.rawInput ?? proposal.input,
    copied(parsed.value),
    approval,
  );
  return action === 'deny'
    ? { verdict: 'denied', reason }
    : { verdict: 'passed', value: parsed.value, input: proposal.input };
}

type Judged =
  Exclude<Checked, { value: unknown }> | { verdict: 'passed'; value: unknown; input: unknown; isAsked: boolean };

async function judge(check: Check, given: unknown, approval?: Decision): Promise<Judged> {
  let input = given;
  let isAsked = false;
  let parsed = await parse(check.tool, input);
  if (check.exchange.config.hooks.beforeToolCall && parsed.problem === undefined) {
    const answer = await askPolicy(check, input, parsed.value, approval);
    if (answer.action === 'deny') return { verdict: 'denied', reason: answer.reason };
    isAsked = answer.action === 'ask';
    input = answer.input;
    parsed = await parse(check.tool, input);
  }
  if (parsed.problem !== undefined) return { verdict: 'invalid', problem: parsed.problem };
  // The log would hold `null` for such a number, and so would a workflow's guard, which takes that for 0.
  if (isUnbounded(input) || (isGoverned(check.exchange.config, check.call.name) && isUnbounded(parsed.value)))
    return { verdict: 'invalid', problem: 'It holds a number that is not finite.' };
  return { verdict: 'passed', value: parsed.value, input, isAsked };
}

async function askPolicy(
  { exchange, call, hostCall }: Check,
  input: unknown,
  parsed: unknown,
  approval: Decision | undefined,
): Promise<{ action?: string; reason?: string; input: unknown }> {
  const { beforeToolCall } = exchange.config.hooks;
  if (!beforeToolCall || hostCall.isOver) return { input };
  const seen = { toolCallId: call.id, name: call.name, input: copied(input) as Record<string, unknown>, parsed };
  const given = approval ? Object.assign(seen, { approval: copied(approval) }) : seen;
  const answer = (await beforeToolCall(given, hostCall.options(exchange.hostContext))) ?? {};
  checkFields('What beforeToolCall returned', answer, {
    ...VERDICT_FIELDS,
    parsed: (value) => (value === parsed ? undefined : 'left as it was (return `input` to change the call)'),
  });
  return { ...answer, input: answer.input ?? seen.input };
}

/** The value for a call that was approved before a restart: it must be the one that the approver saw. */
async function reparse(tool: LoopTool, { input, rawInput = input, rewritten = rawInput }: Proposal): Promise<Parsed> {
  // A default may differ each time, as a new id does, so the ones that the approver saw are tried too.
  for (const candidate of [rewritten, { ...Object(input), ...Object(rewritten) }, input]) {
    const parsed = await parse(tool, candidate);
    if (parsed.problem === undefined && canonical(shownAs(parsed.value, candidate)) === canonical(input)) return parsed;
  }
  return { problem: 'Its schema no longer turns this input into the value that was approved.' };
}

/** A copy is parsed, because the tool may edit its input and the history must not change. */
function parse(tool: LoopTool, input: unknown): Parsed | Promise<Parsed> {
  try {
    return tool.parse(copyJson(input));
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

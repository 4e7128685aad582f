import type { Proposal, ToolExecutionEvent, ToolExecutionInput } from '../../machines/tool-execution.ts';
import { anything, checkFields, oneOf, text } from '../fields.ts';
import { copyJson, messageOf, stringify } from '../history/json.ts';
import type { ToolUse } from '../history/message.ts';
import { answeredByLoop } from '../ledger/tool-outcome.ts';
import { settlementOf } from '../tools/content.ts';
import type { Parsed } from '../tools/schema.ts';
import type { Tool } from '../tools/tool.ts';
import type { Session } from './session.ts';
import type { Task } from './task.ts';

/** A hook may return what it was given, spread, with its changes. */
export const ECHOED = { toolCallId: anything, name: anything };

const VERDICT_FIELDS = {
  action: oneOf(['allow', 'deny', 'ask']),
  reason: text,
  input: anything,
  ...ECHOED,
  parsed: anything,
};

/** A call that may go on, with the value that its tool will get. */
export interface Checked {
  event: ToolExecutionEvent;
  value?: unknown;
}

/** Takes a call through validation, `beforeToolCall`, validation again, and `needsApproval`. Throws if a hook does. */
export async function checkCall(
  session: Session,
  { call, badInput }: ToolExecutionInput,
  task: Task,
): Promise<Checked> {
  const { name, id: toolCallId } = call;
  const tool = session.plan.tools.get(name);
  if (!tool) return { event: failed(session, call, unknownTool(session, name)) };
  // Made now, so that a `context` function which throws does so before the tool runs.
  const options = task.options();
  let input = call.input;
  let parsed =
    badInput === undefined ? await parse(tool, input) : { problem: `It is not valid JSON input: ${badInput}` };
  let isAsked = false;
  const { beforeToolCall } = session.plan.hooks;
  if (beforeToolCall && parsed.problem === undefined && !task.isOver) {
    const seen = { toolCallId, name, input: copyJson(input) as Record<string, unknown>, parsed: parsed.value };
    const verdict = (await beforeToolCall(seen, options)) ?? {};
    checkFields('What beforeToolCall returned', verdict, VERDICT_FIELDS);
    if (verdict.action === 'deny')
      return { event: { type: 'settled', settlement: answeredByLoop(call, 'denied', verdict.reason) } };
    isAsked = verdict.action === 'ask';
    input = verdict.input ?? seen.input;
    parsed = await parse(tool, input);
  }
  if (parsed.problem !== undefined) return { event: failed(session, call, invalidInput(name, parsed.problem)) };
  const { needsApproval } = tool;
  const { value } = parsed;
  if (!isAsked && !task.isOver) {
    // Only a plain `false` waives approval: a predicate that forgot to return has not said no.
    isAsked =
      typeof needsApproval === 'function'
        ? (await needsApproval(value as never, options)) !== false
        : needsApproval === true;
  }
  return { event: { type: 'checked', proposal: isAsked ? proposalOf(value, input) : undefined }, value };
}

/** The value for a call that was approved before a restart: it must be the one that the approver saw. */
export async function reparse(tool: Tool, { input, rawInput }: Proposal): Promise<Parsed> {
  for (const candidate of [rawInput ?? input, input]) {
    const parsed = await parse(tool, candidate);
    if (parsed.problem === undefined && shownAs(parsed.value, candidate) === JSON.stringify(input)) return parsed;
  }
  return { problem: 'The tool has changed since this input was approved, and would not run it as approved.' };
}

export function failed(
  session: Session,
  call: ToolUse,
  content: string,
): Extract<ToolExecutionEvent, { type: 'settled' }> {
  return {
    type: 'settled',
    settlement: settlementOf(call, { content: content.toWellFormed(), isError: true }, session.plan.maxToolResultChars),
  };
}

export function unknownTool(session: Session, name: string): string {
  const names = [...session.plan.tools.keys()];
  return `There is no tool named ${JSON.stringify(name)}. The tools are: ${names.join(', ') || 'none'}.`;
}

export function invalidInput(name: string, problem: string): string {
  return `Invalid input for tool ${JSON.stringify(name)}, so it was not run.\n${problem}`;
}

/** A copy is parsed, because the tool may edit its input and the history must not change. */
function parse(tool: Tool, input: unknown): Parsed | Promise<Parsed> {
  try {
    return tool.parse(copyJson(input));
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

/** A schema may make a value that JSON cannot show, such as a Buffer. The approver then sees what it was made from. */
function shownAs(value: unknown, rawInput: unknown): string {
  try {
    return stringify(value) ?? 'null';
  } catch {
    return JSON.stringify(rawInput);
  }
}

function proposalOf(value: unknown, rawInput: unknown): Proposal {
  const shown = shownAs(value, rawInput);
  const raw = stringify(rawInput) ?? 'null';
  return { input: JSON.parse(shown), rawInput: raw === shown ? undefined : JSON.parse(raw) };
}

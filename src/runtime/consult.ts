import type { EventOf } from '../../machines/exchange/step.ts';
import { anything, checkFields, flag, name, text } from '../fields.ts';
import { copyJson, messageOf } from '../history/json.ts';
import { blocksOf, isToolUse, type ToolResult, textOf } from '../history/message.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { ApprovalRequest, Decision } from '../ledger/result.ts';
import { type Parsed, parseWith } from '../tools/schema.ts';
import type { Progress } from './hooks.ts';
import type { Plan } from './plan.ts';
import type { Session } from './session.ts';
import type { Task } from './task.ts';

/** Holds an answer to the `output` schema, then to `beforeFinish`. */
export async function reviewAnswer({ plan, chart: { ledger } }: Session, task: Task): Promise<EventOf<'reviewed'>> {
  const parsed = await parseOutput(plan, ledger);
  if (parsed.problem !== undefined) {
    const text = `The answer must be JSON alone, and match the output schema.\n${parsed.problem}`;
    return { type: 'reviewed', objection: { reason: 'invalid_output', text: text.toWellFormed() } };
  }
  const output = parsed.value;
  const { beforeFinish } = plan.hooks;
  const verdict = task.isOver
    ? undefined
    : await beforeFinish?.({ text: ledger.text, output, messages: copyJson(ledger.messages) }, task.options());
  if (verdict == null) return { type: 'reviewed', output };
  checkFields(
    'What beforeFinish returned',
    verdict,
    { feedback: name, text: anything, output: anything, messages: anything },
    ['feedback'],
  );
  return { type: 'reviewed', objection: { reason: 'feedback', text: verdict.feedback.toWellFormed() } };
}

/** A turn that paused or was cut has several pieces of text, and the JSON is either all of them or the last. */
export async function parseOutput({ output }: Plan, { text, messages }: Ledger): Promise<Parsed> {
  if (!output) return { value: undefined };
  const last = blocksOf(messages.at(-1)?.role === 'assistant' ? messages.at(-1)?.content : []);
  let problem = '';
  for (const candidate of [text, textOf(last.slice(last.findLastIndex(({ type }) => type !== 'text') + 1))]) {
    let json: unknown;
    try {
      json = JSON.parse(candidate);
    } catch (error) {
      problem ||= `It is not JSON: ${messageOf(error)}`;
      continue;
    }
    return parseWith(output, json);
  }
  return { problem };
}

export async function checkProgress({ plan, chart }: Session, task: Task): Promise<EventOf<'progressChecked'>> {
  return { type: 'progressChecked', stop: Boolean(await plan.stopWhen?.(progressOf(chart.ledger), task.options())) };
}

/** A decision may be written as its request spread, with `approved` added. */
export function readDecision(owner: string, given: Decision): Decision {
  const fields = { toolCallId: text, approved: flag, reason: text, by: text, name: anything, input: anything };
  checkFields(owner, given, fields, ['toolCallId', 'approved']);
  const { toolCallId, approved, reason, by } = given;
  return { toolCallId, approved, ...(reason !== undefined && { reason }), ...(by !== undefined && { by }) };
}

export async function askApprover(
  { launch }: Session,
  task: Task,
  request: ApprovalRequest,
): Promise<EventOf<'approve' | 'deny'> | undefined> {
  const ask = launch?.onApproval;
  // A restored snapshot has lost its function, so the request waits for the host's event.
  if (typeof ask !== 'function') return undefined;
  const answer = await ask(copyJson(request), task.options());
  // Approval fails closed: only `true` is a yes.
  const verdict = typeof answer === 'object' && answer !== null ? answer : { approved: answer === true };
  const { approved, ...decision } = readDecision('What onApproval returned', {
    ...verdict,
    toolCallId: request.toolCallId,
  });
  return { ...decision, type: approved ? 'approve' : 'deny' };
}

function progressOf({ turns, toolRounds, toolCalls, usage, startedAt, messages }: Ledger): Progress {
  const results = blocksOf(messages.at(-1)?.content) as ToolResult[];
  const lastCalls = blocksOf(messages.at(-2)?.content)
    .filter(isToolUse)
    .map(({ id, name, input }, index) => ({
      toolCallId: id,
      name,
      input: copyJson(input),
      isError: results[index]?.is_error === true,
    }));
  return { turns, toolRounds, toolCalls, usage, elapsedMs: Date.now() - startedAt, lastCalls };
}

import type { ToolResult, ToolUse } from '../history/message.ts';
import { errorResult } from '../history/tail.ts';

/** How a tool call ended. `interrupted` and `unknown` may have taken effect; `denied` and `not_run` did not. */
export type ToolOutcome = 'succeeded' | 'failed' | 'denied' | 'interrupted' | 'unknown' | 'not_run';

/** Where a call with no result stands. `parked` is a sub-agent that was suspended, and goes on from its own log. */
export type OpenState = 'open' | 'started' | 'parked';

/** A tool call's one result. */
export interface Settlement {
  outcome: ToolOutcome;
  result: ToolResult;
  /** The content before it was cut to size, if it was. It goes to `tool_end` and is not stored. */
  uncut?: ToolResult['content'];
  /** What `toolResult` gave for the host. */
  data?: unknown;
  /** The result as JSON, if it came from outside or its tool is governed. */
  output?: unknown;
  /** The call failed in a way that leaves its effect in doubt, as by timing out. */
  isUncertain?: true;
  /** The result came from outside. */
  isProvided?: true;
}

/** The part of a settlement that is stored. */
export type KeptResult = Omit<Settlement, 'uncut' | 'isProvided'>;

export function keptOf({ outcome, result, data, output, isUncertain }: Settlement): KeptResult {
  const kept: KeptResult = { outcome, result };
  if (data !== undefined) kept.data = data;
  if (output !== undefined) kept.output = output;
  if (isUncertain) kept.isUncertain = true;
  return kept;
}

const ANSWERS = {
  denied: 'The call was denied, and was not run.',
  interrupted: 'The call was interrupted, may have taken effect. Check before you repeat it.',
  unknown:
    'The process stopped while this call ran: outcome unknown. It may have taken effect, so check before you repeat it.',
  not_run: 'The call was not run, because the exchange stopped first.',
} as const;

/** The outcome that a result in a history stands for. */
export function outcomeOf({ is_error, content }: ToolResult): ToolOutcome {
  if (!is_error) return 'succeeded';
  const answer = Object.entries(ANSWERS).find(([, text]) => typeof content === 'string' && content.startsWith(text));
  return (answer?.[0] as ToolOutcome | undefined) ?? 'failed';
}

/** The settlement of a call that the loop answers in the tool's place. */
export function answeredByLoop(
  call: Pick<ToolUse, 'id' | 'toolset_name'>,
  outcome: keyof typeof ANSWERS,
  reason?: string,
): Settlement {
  const text = reason ? `${ANSWERS[outcome]} Reason: ${reason.toWellFormed()}` : ANSWERS[outcome];
  return { outcome, result: errorResult(call, text) };
}

/** The settlement of a call that had no result when its Exchange stopped. */
export function answeredOnStop(call: ToolUse, state: OpenState): Settlement {
  return answeredByLoop(call, state === 'open' ? 'not_run' : 'interrupted');
}

/** A settlement whose result ends with some words of the loop's. */
export function withNote(settlement: Settlement, note: string): Settlement {
  const { content = '' } = settlement.result;
  const text = `[${note}]`;
  const noted = typeof content === 'string' ? `${content}\n${text}` : [...content, { type: 'text' as const, text }];
  return { ...settlement, result: { ...settlement.result, content: noted } };
}

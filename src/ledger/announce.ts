import { copyJson } from '../history/json.ts';
import type { Prompt, ToolUse } from '../history/message.ts';
import type { EventBody, InputSource } from './events.ts';
import type { Mend } from './fact.ts';
import { type Ledger, nextInputId } from './ledger.ts';
import type { Settlement } from './tool-outcome.ts';

// The chart announces these as they happen, and a stored log is replayed as the same. Listeners get copies.

/** A whole user or system turn. `ledger` is as it stands before the input enters. */
export function inputTurnEvents(
  ledger: Ledger,
  actor: 'user' | 'system',
  source: InputSource,
  content: Prompt,
): EventBody[] {
  return [
    { type: 'turn_start', actor, inputId: nextInputId(ledger), source, content: copyJson(content) },
    { type: 'turn_end', actor },
  ];
}

export function mendEvent({ reason, change }: Mend): EventBody {
  return { type: 'history_mended', reason, change };
}

export function toolCallEvent({ id, name, input }: ToolUse): EventBody {
  return { type: 'tool_call', toolCallId: id, name, input: copyJson(input) };
}

export function toolEndEvent({ id, name }: ToolUse, { outcome, result, uncut }: Settlement): EventBody {
  const sent = copyJson(result.content ?? '');
  const content = uncut ? { content: uncut, truncated: sent } : { content: sent };
  return { type: 'tool_end', toolCallId: id, name, outcome, isError: result.is_error === true, ...content };
}

export function unansweredEnd({ id, name }: ToolUse, outcome: 'discarded' | 'suspended'): EventBody {
  return { type: 'tool_end', toolCallId: id, name, outcome, isError: false, content: '' };
}

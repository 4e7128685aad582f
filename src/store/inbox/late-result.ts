import { blocksOf, type Prompt, type ToolResult, type ToolUse } from '../../history/message.ts';
import { type Entry, innermost, type LogRecord } from '../log/record.ts';
import { type Replay, replay } from '../log/replay.ts';
import type { LateResult } from './messages.ts';

/** The blocks of a tool's result that a user turn can hold too. */
const USER_BLOCKS = ['text', 'image', 'document', 'search_result'];

type ToolEnded = Extract<Entry, { type: 'tool_ended' }>;

/**
 * What a late result is good for: it is `awaited` if its call has no answer yet, `needless` if the history says as much
 * already, and otherwise the notification that corrects the answer. `unwritten` are entries that will follow the records.
 */
export function judgeLateResult(
  id: string,
  records: readonly LogRecord[],
  { key, at, entry }: LateResult & { key: string },
  unwritten: readonly Entry[],
): 'awaited' | 'needless' | Exclude<Prompt, string> {
  const { result } = innermost(entry) as ToolEnded;
  const call = runningCall(replay(id, records.slice(0, at)), entry);
  const later = [...records.slice(at), ...unwritten];
  if (!call || later.some((each) => each.type === 'notified' && each.id === key)) return 'needless';
  const end = later.find(
    (each) => isAnswerTo(entry, each) || each.type === 'tool_turn_ended' || each.type === 'exchange_ended',
  );
  if (!end) return 'awaited';
  const answer = innermost(end);
  const isKnown =
    answer.type === 'tool_ended' &&
    (answer.outcome === 'succeeded' || JSON.stringify(answer.result) === JSON.stringify(result));
  return isKnown ? 'needless' : notificationOf(call, result);
}

function runningCall(state: Replay, entry: Entry): ToolUse | undefined {
  if (entry.type === 'sub_agent') return runningCall(state.subAgent(entry.toolCallId), entry.entry);
  const { calls, states } = state.ledger.round;
  const { index, result } = entry as ToolEnded;
  return states[index] === 'started' && calls[index]?.id === result.tool_use_id ? calls[index] : undefined;
}

function isAnswerTo(late: Entry, other: Entry): boolean {
  if (late.type === 'sub_agent')
    return other.type === 'sub_agent' && other.toolCallId === late.toolCallId && isAnswerTo(late.entry, other.entry);
  return other.type === 'tool_ended' && other.index === (late as ToolEnded).index;
}

function notificationOf({ id, name }: ToolUse, { content = '', is_error }: ToolResult): Exclude<Prompt, string> {
  const verb = is_error ? 'failed' : 'succeeded';
  const text = `The call ${id} of the tool ${name} was answered before its outcome was known. It has since ${verb}, and gave this:`;
  const blocks = blocksOf(content as Prompt)
    .filter((block) => block.type !== 'text' || block.text.trim() !== '')
    .map((block) =>
      USER_BLOCKS.includes(block.type) ? block : { type: 'text' as const, text: JSON.stringify(block) },
    );
  return [{ type: 'text', text }, ...blocks] as Exclude<Prompt, string>;
}

import { withoutStranded } from './briefing.ts';
import { nudgeMessage } from './input.ts';
import { type Block, blocksOf, type Message } from './message.ts';
import { contextSize } from './size.ts';
import { openServerCalls, withoutThinking } from './tail.ts';

/** A summary of less than this would free nothing. */
const SMALL_TOKENS = 10_000;

/**
 * How many messages a compaction request summarises. A history that the API found too long cannot be sent again, so
 * it is cut before the last reply: that much is known to fit, and no call is parted from its result.
 */
export function summaryLength(messages: readonly Message[], isTooLong: boolean): number {
  // With no reply yet, all that is summarised is replaced, and the latest prompt must stay word for word.
  if (messages.length > 1 && !messages.some(({ role }) => role === 'assistant')) return messages.length - 1;
  if (!isTooLong) return messages.length;
  const head = beforeReply(
    messages,
    messages.findLastIndex(({ role }) => role === 'assistant'),
  );
  const isWorthIt = head.some(({ role }) => role === 'assistant') || estimateTokens(head) > SMALL_TOKENS;
  return isWorthIt ? head.length : messages.length;
}

/** What the API was sent to get the reply at `index`, or an earlier one if that reply answers a server call. */
function beforeReply(messages: readonly Message[], index: number): Message[] {
  const head = messages.slice(0, messages.findLastIndex(({ role }, at) => at < index && role === 'user') + 1);
  const open = openServerCalls(head);
  return open.ids.size > 0 ? beforeReply(head, open.from) : head;
}

/** The history after `summary` has replaced its first `length` messages. Unanswered input stays word for word. */
export function compacted(messages: readonly Message[], summary: Block[], length: number): Message[] {
  const answered = messages.findLastIndex(
    ({ role, content }) => role === 'assistant' || blocksOf(content)[0]?.type === 'tool_result',
  );
  // With no reply yet, the input itself was too long, so the summary replaces it.
  const from = answered < 0 ? length : Math.min(length, answered + 1);
  const rest = withoutThinking(messages.slice(from));
  if (rest.length === 0) rest.push(carryOn());
  return withoutStranded([{ role: 'assistant', content: summary }, ...rest]);
}

/** What the model hears after a summary, if no input is left for it to answer. */
export function carryOn(): Message {
  return nudgeMessage('The conversation so far was summarised. Carry on from the summary.');
}

/** A rough count of tokens, for a history that no reply has measured yet. */
export function estimateTokens(messages: readonly Message[]): number {
  return Math.ceil(contextSize(messages) / 4);
}

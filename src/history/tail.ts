import { isBriefing, withoutStranded } from './briefing.ts';
import {
  type Block,
  blocksOf,
  callerOf,
  isBlankText,
  isServerCall,
  isThinking,
  isToolUse,
  type Message,
  type ToolResult,
  type ToolUse,
} from './message.ts';
import { resultsContent } from './results.ts';

/** A change to the end of a history: its first `keep` messages stay, and `tail` follows them. */
export interface TailEdit {
  keep: number;
  tail: Message[];
}

export function applyTailEdit(messages: Message[], { keep, tail }: TailEdit): Message[] {
  return messages.slice(0, keep).concat(tail);
}

export function errorResult(call: Pick<ToolUse, 'id' | 'toolset_name'>, text: string): ToolResult {
  return { ...resultBlock(call, text), is_error: true };
}

export function resultBlock(
  { id, toolset_name }: Pick<ToolUse, 'id' | 'toolset_name'>,
  content: NonNullable<ToolResult['content']>,
): ToolResult {
  return { type: 'tool_result', tool_use_id: id, content, ...(toolset_name ? { toolset_name } : undefined) };
}

/** The blocks that can be sent back as an assistant message: none, if nothing but thinking and white space is left. */
export function sendable(blocks: Block[]): Block[] {
  const filled = blocks.filter((block) => block.type !== 'text' || block.text !== '');
  const kept = filled.slice(0, filled.findLastIndex((block) => !isThinking(block)) + 1);
  return kept.some((block) => !isThinking(block) && !isBlankText(block)) ? kept : [];
}

/** Server calls that still await their result, and the first message that holds one. */
export function openServerCalls(messages: readonly Message[]): { ids: Set<string>; from: number } {
  const answered = new Set<string>();
  const open = { ids: new Set<string>(), from: messages.length };
  for (let index = messages.length - 1; index >= 0; index--) {
    const { role, content } = messages[index] as Message;
    const blocks = blocksOf(content);
    // Input cannot enter while a server call is open, so none is open before it.
    if (role === 'user' && blocks[0]?.type !== 'tool_result') break;
    if (role !== 'assistant') continue;
    for (const block of blocks) if ('tool_use_id' in block) answered.add(block.tool_use_id);
    for (const block of blocks) {
      if (!isServerCall(block) || answered.has(block.id)) continue;
      open.ids.add(block.id);
      open.from = index;
    }
  }
  return open;
}

/**
 * The edit after which a user message can follow `messages`, or nothing if one already can. It drops what is
 * unfinished, and answers open calls with `answer`.
 */
export function mendTail(
  messages: readonly Message[],
  answer: (call: ToolUse, index: number) => ToolResult,
): TailEdit | undefined {
  const open = openServerCalls(messages);
  const lastReply = messages.findLastIndex(({ role }) => role === 'assistant');
  let keep = Math.max(0, Math.min(open.from, lastReply));
  // The reply may be dropped, and its briefing with it. `withoutStranded` needs the message before that to tell.
  if (open.ids.size > 0 && isBriefing(messages[keep - 1]))
    keep = Math.max(
      0,
      messages.findLastIndex((message, index) => index < keep && !isBriefing(message)),
    );
  const before = messages.slice(keep);
  let tail: Message[] = [];
  let isEdited = false;
  for (const message of before) {
    if (message.role !== 'assistant') {
      tail.push(message);
      continue;
    }
    const kept = withoutUnfinished(message, open.ids);
    tail.push(...(isEdited ? withoutThinking(kept) : kept));
    isEdited ||= kept[0] !== message;
  }
  if (isEdited) tail = withoutStranded(tail);
  answerOpenCalls(tail, answer);
  return isSame(tail, before) ? undefined : { keep, tail };
}

/** Gives the last reply one message of results in call order, with any that it already has. */
function answerOpenCalls(tail: Message[], answer: (call: ToolUse, index: number) => ToolResult): void {
  const replyEnd = tail.findLastIndex(({ role }) => role === 'assistant') + 1;
  const calls = blocksOf(tail[replyEnd - 1]?.content).filter(isToolUse);
  const later = tail.slice(replyEnd).flatMap(({ content }) => blocksOf(content));
  const results = new Map(later.flatMap((block) => (block.type === 'tool_result' ? [[block.tool_use_id, block]] : [])));
  if (calls.every(({ id }) => results.has(id)) || tail.slice(replyEnd).some(({ role }) => role !== 'user')) return;
  const answers = calls.map((call, index) => results.get(call.id) ?? answer(call, index));
  tail.splice(replyEnd, tail.length, {
    role: 'user',
    content: resultsContent(answers, () => true).concat(
      later.filter((block) => !answers.includes(block as ToolResult)),
    ),
  });
}

/** Thinking is signed over all that precedes it, so the API refuses it once any of that has changed. */
export function withoutThinking(messages: readonly Message[]): Message[] {
  return messages.flatMap((message): Message[] => {
    if (!blocksOf(message.content).some(isThinking)) return [message];
    const content = sendable(blocksOf(message.content).filter((block) => !isThinking(block)));
    return content.length > 0 ? [{ role: 'assistant', content }] : [];
  });
}

function withoutUnfinished(message: Message, open: Set<string>): Message[] {
  const blocks = blocksOf(message.content);
  const kept = sendable(
    blocks.flatMap((block): Block[] => {
      if (isServerCall(block) && open.has(block.id)) return [];
      if (!open.has(callerOf(block) ?? '')) return [block];
      // The call did run, so it stays in the record, as if the model had made it directly.
      const { caller: _, ...direct } = block as ToolUse;
      return [direct];
    }),
  );
  if (isSame(kept, blocks)) return [message];
  return kept.length > 0 ? [{ role: 'assistant', content: kept }] : [];
}

function isSame<T>(a: readonly T[], b: readonly T[]): boolean {
  return a.length === b.length && a.every((item, index) => item === b[index]);
}

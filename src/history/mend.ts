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

/** A change to the end of a history: its first `keep` messages stay, and `tail` follows them. */
export interface TailEdit {
  keep: number;
  tail: Message[];
}

/** Which unanswered content the API refused, with its words. `at` is the message and block that it named. */
export interface Refused {
  reason: string;
  at?: [message: number, block: number];
  tooLarge?: boolean;
}

const LARGE_BLOCK_CHARS = 10_000;

export function applyEdit(messages: Message[], { keep, tail }: TailEdit): Message[] {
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
  const kept = blocks.filter((block) => block.type !== 'text' || block.text !== '');
  kept.length = kept.findLastIndex((block) => !isThinking(block)) + 1;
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
 * unfinished, answers open calls with `answer`, and takes out what the API refused.
 */
export function mendTail(
  messages: readonly Message[],
  answer: (call: ToolUse, index: number) => ToolResult,
  refused?: Refused,
): TailEdit | undefined {
  const open = openServerCalls(messages);
  const lastReply = messages.findLastIndex(({ role }) => role === 'assistant');
  const keep = Math.max(0, Math.min(open.from, lastReply));
  const before = messages.slice(keep);
  const tail = before.flatMap((message, offset): Message[] => {
    const index = keep + offset;
    if (message.role === 'assistant') return withoutUnfinished(message, open.ids);
    return [refused && index > lastReply ? withoutRefused(message, index, refused) : message];
  });
  const answers = openCalls(tail).map(answer);
  const replyEnd = tail.findLastIndex(({ role }) => role === 'assistant') + 1;
  if (answers.length > 0)
    tail.splice(replyEnd + leadingResults(tail.slice(replyEnd)), 0, { role: 'user', content: answers });
  return isSame(tail, before) ? undefined : { keep, tail };
}

function openCalls(messages: readonly Message[]): ToolUse[] {
  const blocks = messages.flatMap(({ content }) => blocksOf(content));
  const answered = new Set(blocks.map((block) => block.type === 'tool_result' && block.tool_use_id));
  return blocks.filter(isToolUse).filter(({ id }) => !answered.has(id));
}

/** How many of these messages hold nothing but results, which must come before any other input. */
function leadingResults(messages: readonly Message[]): number {
  const other = messages.findIndex(({ content }) => blocksOf(content).some(({ type }) => type !== 'tool_result'));
  return other < 0 ? messages.length : other;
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

/** The API names one block at most, so every unanswered block that could be at fault goes. */
function withoutRefused(message: Message, index: number, { reason, at, tooLarge }: Refused): Message {
  if (typeof message.content === 'string' || message.role !== 'user') return message;
  const content = message.content.map((block, position): Block => {
    const parts = block.type === 'tool_result' ? block.content : [block];
    const isSuspect =
      (at?.[0] === index && at[1] === position) ||
      (Array.isArray(parts) && parts.some(({ type }) => type !== 'text')) ||
      (tooLarge && block.type === 'tool_result' && JSON.stringify(block).length > LARGE_BLOCK_CHARS);
    if (!isSuspect) return block;
    if (block.type !== 'tool_result') return { type: 'text', text: `[The API refused this ${block.type}: ${reason}]` };
    const call = { id: block.tool_use_id, toolset_name: block.toolset_name };
    return errorResult(call, `The tool ran, but the API refused its result: ${reason}`);
  });
  return isSame(content, message.content) ? message : { role: 'user', content };
}

function isSame<T>(a: readonly T[], b: readonly T[]): boolean {
  return a.length === b.length && a.every((item, index) => item === b[index]);
}

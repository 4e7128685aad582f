import type {
  BetaCacheControlEphemeral as Mark,
  MessageCreateParamsStreaming as RequestBody,
} from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { type Block, blocksOf, isThinking, type Message } from '../history/message.ts';
import { isObject } from '../json/is-object.ts';

const MAX_MARKS = 4;
/** From a mark, the API looks this many blocks back for an entry, the marked block included. */
const LOOKBACK = 20;
const EPHEMERAL = { type: 'ephemeral' } as const;

/** Where the mark for the end of the history goes. */
export type CacheMode = 'top_level' | 'last_block' | 'off';

/** The `cache_control` marks in tools, blocks or messages, in order. */
export function marksIn(items: unknown, marks: Mark[] = []): Mark[] {
  if (!Array.isArray(items)) return marks;
  for (const item of items) {
    if (!isObject(item)) continue;
    marksIn(item.content, marks);
    if (item.cache_control != null) marks.push(item.cache_control as Mark);
  }
  return marks;
}

/**
 * Marks the system prompt, the end of the history and, if that is far, the end of the last request, in the room that
 * the host's own marks leave. `inMessages` is how many of those the messages hold.
 */
export function placeMarks(body: RequestBody, mode: CacheMode, inMessages: number): void {
  const cache = mode !== 'off';
  const fixed = marksIn(body.system, marksIn(body.tools)).length;
  if (cache && fixed < MAX_MARKS && (inMessages === 0 || marksIn(body.messages.slice(-1)).length === 0))
    body.cache_control ??= EPHEMERAL;
  const { cache_control } = body;
  // A longer-lived mark may not follow a shorter one, so ours never goes in front of the host's.
  if (cache && fixed + inMessages === 0 && body.system) {
    const blocks = typeof body.system === 'string' ? [{ type: 'text' as const, text: body.system }] : body.system;
    body.system = blocks.map((block, index) => (index === blocks.length - 1 ? { ...block, cache_control } : block));
  }
  const excess = { count: fixed + inMessages + Number(cache_control != null) - MAX_MARKS };
  if (excess.count > 0) body.messages = withoutOldest(body.messages, excess);
  else if (cache && excess.count < 0) markLastRequest(body);
  if (mode !== 'last_block') return;
  body.cache_control = undefined;
  markBefore(body, body.messages.length, cache_control);
}

/** The last request ended before the last reply, and wrote the entry that this one should read. */
function markLastRequest(body: RequestBody): void {
  const { messages } = body;
  let reply = messages.findLastIndex(({ role }) => role === 'assistant');
  if (reply <= 0) return;
  // The entries that a paused turn wrote hold its guidance, so they no longer match once that has been cleared.
  let before = reply - 1;
  while (messages[before]?.role === 'assistant') before--;
  if (Object(messages[before]).clear_at && reply < messages.length - 1) reply = before + 1;
  const added = messages.slice(reply);
  // It lives as long as the next mark, which keeps the lifetimes in order.
  if (countBlocks(added) >= LOOKBACK) markBefore(body, reply, marksIn(added)[0] ?? body.cache_control);
}

/** Blocks inside a result count too. That may be too many, but a mark that was not needed costs nothing. */
function countBlocks(items: readonly unknown[]): number {
  let count = 0;
  for (const item of items) {
    const { type, content } = Object(item) as Record<string, unknown>;
    count += Array.isArray(content) ? countBlocks(content) + Number(type !== undefined) : 1;
  }
  return count;
}

/** Marks the last block that can take a mark among the first `length` messages, as the top-level field would. */
function markBefore(body: RequestBody, length: number, cache_control: Mark | null | undefined): void {
  for (let index = length - 1; cache_control && index >= 0; index--) {
    const message = body.messages[index] as Message;
    const blocks = blocksOf(message.content);
    const at = blocks.findLastIndex((block) => !isThinking(block) && block.type !== 'fallback');
    if (at < 0 || (message.role === 'system' && message.clear_at === 'next_user_message')) continue;
    const block = blocks[at] as Block & { cache_control?: Mark | null };
    const content = blocks.with(at, { ...block, cache_control: block.cache_control ?? cache_control } as Block);
    body.messages = body.messages.with(index, { ...message, content } as Message);
    return;
  }
}

/** Marks pile up when each prompt brings one. Moving a mark is no edit to the history. */
function withoutOldest<T>(items: T[], excess: { count: number }): T[] {
  return items.map((item) => {
    if (excess.count <= 0 || !isObject(item) || marksIn([item]).length === 0) return item;
    const { cache_control, ...copy }: Record<string, unknown> = item;
    if (cache_control != null) excess.count--;
    if (Array.isArray(copy.content)) copy.content = withoutOldest(copy.content, excess);
    return copy as T;
  });
}

import type { MessageCreateParamsStreaming as RequestBody } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { isObject } from '../history/json.ts';
import { type Block, blocksOf, type Message } from '../history/message.ts';

const MAX_BREAKPOINTS = 4;
const EPHEMERAL = { type: 'ephemeral' } as const;

/** Where the mark for the end of the history goes. */
export type CacheMode = 'top_level' | 'last_block' | 'off';

/** Counts the `cache_control` marks in tools, blocks or messages. */
export function countBreakpoints(items: unknown): number {
  if (!Array.isArray(items)) return 0;
  let count = 0;
  for (const item of items)
    if (isObject(item)) count += Number(item.cache_control != null) + countBreakpoints(item.content);
  return count;
}

/**
 * Marks the system prompt and the end of the history for the cache, in the room that the host's own marks leave.
 * `inMessages` is how many of those the messages hold.
 */
export function placeBreakpoints(body: RequestBody, mode: CacheMode, inMessages: number): void {
  const cache = mode !== 'off';
  const fixed = countBreakpoints(body.tools) + countBreakpoints(body.system);
  const hasOwn = fixed + inMessages > 0;
  if (cache && fixed < MAX_BREAKPOINTS && (inMessages === 0 || countBreakpoints(body.messages.slice(-1)) === 0))
    body.cache_control ??= EPHEMERAL;
  // A longer-lived mark may not follow a shorter one, so ours never goes in front of the host's.
  if (cache && !hasOwn && body.system) {
    const blocks = typeof body.system === 'string' ? [{ type: 'text' as const, text: body.system }] : body.system;
    body.system = blocks.map((block, index) =>
      index === blocks.length - 1 ? { ...block, cache_control: body.cache_control } : block,
    );
  }
  const excess = { count: fixed + inMessages + Number(body.cache_control != null) - MAX_BREAKPOINTS };
  if (excess.count > 0) body.messages = withoutOldest(body.messages, excess);
  if (mode === 'last_block') moveMarkToLastBlock(body);
}

function moveMarkToLastBlock(body: RequestBody): void {
  const { cache_control, messages } = body;
  const last = messages.at(-1);
  body.cache_control = undefined;
  if (!cache_control || !last) return;
  const blocks = blocksOf(last.content);
  const content = blocks.with(-1, { ...blocks.at(-1), cache_control } as Block);
  body.messages = messages.with(-1, { ...last, content } as Message);
}

/** Marks pile up when each prompt brings one. Moving a mark is no edit to the history. */
function withoutOldest<T>(items: T[], excess: { count: number }): T[] {
  return items.map((item) => {
    if (excess.count <= 0 || !isObject(item) || countBreakpoints([item]) === 0) return item;
    const { cache_control, ...copy }: Record<string, unknown> = item;
    if (cache_control != null) excess.count--;
    if (Array.isArray(copy.content)) copy.content = withoutOldest(copy.content, excess);
    return copy as T;
  });
}

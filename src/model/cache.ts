import { isObject } from '../history/json.ts';
import type { RequestBody } from './request.ts';

const MAX_BREAKPOINTS = 4;
const EPHEMERAL = { type: 'ephemeral' } as const;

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
export function placeBreakpoints(body: RequestBody, cache: boolean, inMessages: number): void {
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

import { blocksOf } from '../../../src/inspection/index.ts';
import type { RequestBody } from '../../trace/trace.ts';
import { duration } from '../parts/format.ts';
import { type Difference, firstDifference } from './difference.ts';
import { callsOf, exchangeOf, latestEvent, type Span } from './span.ts';
import type { Timeline } from './timeline.ts';

const CACHE_MS = 5 * 60_000;

export interface CacheMiss {
  words: string;
  /** There was nothing to read, so the miss cost nothing. */
  wasEmpty?: boolean;
  difference?: Difference;
}

interface Call {
  span: Span;
  request: Partial<RequestBody>;
}

/** Why a call read less from the cache than the call before it had left there, if it did. */
export function cacheMissOf(timelines: Timeline[], timeline: Timeline, span: Span): CacheMiss | undefined {
  const usage = isCompleted(span) ? latestEvent(span, 'llm_call_end')?.usage : undefined;
  const call = usage && callOf(timeline, span);
  const previous = call && callBefore(timelines, timeline, call);
  const left = previous && latestEvent(previous.span, 'llm_call_end')?.usage;
  if (!usage || !call || !previous || !left) return undefined;
  const cached = left.cacheReadTokens + left.cacheWriteTokens;
  if (usage.cacheReadTokens >= Math.max(1, cached)) return undefined;
  const { length } = previous.request.messages ?? [];
  const difference = firstDifference(
    prefixOf(previous.request, length),
    prefixOf(call.request, length),
    'cache_control',
  );
  if (difference) return { words: 'This is the first thing that changed in the request:', difference };
  if (cached === 0)
    return { wasEmpty: true, words: 'The call before cached nothing: it was too short for that, or caching is off.' };
  const idleMs = span.start.time - previous.span.start.time;
  const cause =
    idleMs > CACHE_MS
      ? `The call before it was ${duration(idleMs)} earlier, and an entry lasts five minutes by default.`
      : 'The API no longer had the entry, or no cache mark was near enough to find it.';
  return { words: `Nothing that was sent before has changed. ${cause}` };
}

function isCompleted(span: Span): boolean {
  return latestEvent(span, 'llm_call_end')?.outcome === 'completed';
}

function callOf({ calls }: Timeline, span: Span | undefined): Call | undefined {
  const request = span && calls.requestOf(span)?.whole;
  return span && request && { span, request };
}

/** In the same Exchange, or else the last call of the Exchange whose history this one continues. */
function callBefore(timelines: Timeline[], timeline: Timeline, { span, request }: Call): Call | undefined {
  const exchange = exchangeOf(span);
  const own = callsOf(exchange, 'llmCall').findLast((each) => each.id < span.id && isCompleted(each));
  if (own || exchange.parent || (request.messages?.length ?? 0) < 2) return callOf(timeline, own);
  const conversationOf = (root: Span): string | undefined => latestEvent(root, 'exchange_start')?.conversationId;
  const earlier = timelines
    .flatMap((each) => each.spans.roots.map((root) => ({ timeline: each, root })))
    .filter(({ root }) => root !== exchange && root.start.time <= exchange.start.time)
    .filter(({ root }) => conversationOf(root) === conversationOf(exchange))
    .sort((a, b) => a.root.start.time - b.root.start.time);
  for (const each of earlier.reverse()) {
    const last = callOf(each.timeline, callsOf(each.root, 'llmCall').findLast(isCompleted));
    if (!last) continue;
    const opening = ({ messages }: Partial<RequestBody>): unknown => blocksOf(messages?.[0]?.content);
    if (conversationOf(exchange) || !firstDifference(opening(last.request), opening(request), 'cache_control'))
      return last;
  }
  return undefined;
}

/** What the cache matches, in the order in which it does. A cache mark turns a string into a block, which is no change. */
function prefixOf(request: Partial<RequestBody>, length: number): object {
  const { model, tools, system, tool_choice, thinking, output_config, messages = [] } = request;
  const history = messages.slice(0, length).map((message) => ({ ...message, content: blocksOf(message.content) }));
  return { model, tools, system: system && blocksOf(system), tool_choice, thinking, output_config, messages: history };
}

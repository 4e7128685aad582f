import { ValueBuilder } from '../../trace/changes.ts';
import type { TracedEvent } from '../../trace/trace.ts';

export interface Mark {
  /** The entry's place in its track. */
  index: number;
  time: number;
}

type EventType = TracedEvent['type'];
export type EventOf<Type extends EventType> = Extract<TracedEvent, { type: Type }>;
export type Marked<Type extends EventType> = Mark & { event: EventOf<Type> };

/** One row of the waterfall. */
export interface Span {
  id: number;
  kind: 'exchange' | 'turn' | 'llmCall' | 'backoff' | 'mend' | 'crash' | 'tool' | 'serverTool' | 'workflow';
  label: string;
  /** For a sub-agent: its tool's name and a number, which tell it from the others. */
  agent?: string;
  exchangeId: string;
  /** The id of its Exchange, LlmCall or tool call. */
  subject: string;
  parent: Span | undefined;
  children: Span[];
  start: Mark;
  end?: Mark;
  /** The events that are about it, by type. */
  events: { [Type in EventType]?: Marked<Type>[] };
}

export const NOW = Number.POSITIVE_INFINITY;

/** A span's latest event of one type within the first `upTo` entries, with its place. */
export function latestMark<Type extends EventType>(span: Span, type: Type, upTo = NOW): Marked<Type> | undefined {
  const all: Marked<Type>[] = span.events[type] ?? [];
  return all[countBefore(all, upTo) - 1];
}

export function latestEvent<Type extends EventType>(span: Span, type: Type, upTo = NOW): EventOf<Type> | undefined {
  return latestMark(span, type, upTo)?.event;
}

/** How an Exchange has ended, unless it has been resumed since. */
export function endingOf(span: Span, upTo = NOW): Marked<'exchange_end'> | undefined {
  const end = latestMark(span, 'exchange_end', upTo);
  return end && end.index > (latestMark(span, 'exchange_start', upTo)?.index ?? 0) ? end : undefined;
}

/** Where a span stands, in the loop's own words. */
export function statusOf(span: Span, upTo = NOW): string {
  if (span.start.index >= upTo) return 'not_yet';
  const outcome =
    endingOf(span, upTo)?.event.result.stopReason ??
    (latestEvent(span, 'llm_call_end', upTo) ?? latestEvent(span, 'tool_end', upTo))?.outcome;
  if (outcome) return outcome;
  const served = latestEvent(span, 'server_tool_result', upTo);
  if (served) return served.isError ? 'failed' : 'succeeded';
  if (span.end && span.end.index < upTo) return 'ended';
  if (latestEvent(span, 'result_request', upTo)) return 'awaiting_result';
  if (span.kind !== 'tool' || latestEvent(span, 'tool_start', upTo)) return 'running';
  return latestEvent(span, 'approval_request', upTo) && !latestEvent(span, 'approval_resolved', upTo)
    ? 'awaiting_approval'
    : 'pending';
}

/** A call's latest input: the model's, then what the approver was shown, then what the approver made of it. */
export function inputOf(span: Span, upTo = NOW): unknown {
  const proposed =
    latestEvent(span, 'approval_request', upTo) ??
    latestEvent(span, 'tool_call', upTo) ??
    latestEvent(span, 'server_tool_call', upTo);
  return (
    latestEvent(span, 'result_request', upTo)?.input ??
    latestEvent(span, 'approval_resolved', upTo)?.input ??
    proposed?.input
  );
}

/** The input of a user or system turn, or that which opened an Exchange. */
export function promptOf(span: Span | undefined): Extract<EventOf<'turn_start'>, { content: unknown }> | undefined {
  const turn = span?.kind === 'exchange' ? span.children[0] : span;
  const event = turn && latestEvent(turn, 'turn_start');
  return event && 'content' in event ? event : undefined;
}

/** The workflow's context, once the event that a span stands for has been taken. */
export function workflowContextOf(span: Span): unknown {
  const all = exchangeOf(span).events.workflow_changed ?? [];
  return new ValueBuilder().apply(
    all.slice(0, countBefore(all, span.start.index + 1)).flatMap(({ event }) => event.changes),
  );
}

/** The Exchange that a span is part of, which may be a sub-agent. */
export function exchangeOf(span: Span): Span {
  return span.kind === 'exchange' || !span.parent ? span : exchangeOf(span.parent);
}

export function rootOf(span: Span): Span {
  return span.parent ? rootOf(span.parent) : span;
}

/** An Exchange's own calls of one kind, without those of its sub-agents. */
export function callsOf({ children }: Span, kind: 'llmCall' | 'tool'): Span[] {
  return children.flatMap((child) => [child, ...child.children]).filter((span) => span.kind === kind);
}

/** A span and those below it, each before its children. */
export function descend(spans: readonly Span[], isOpen: (span: Span) => boolean = () => true): Span[] {
  const found: Span[] = [];
  for (const stack = spans.toReversed(); stack.length > 0; ) {
    const span = stack.pop() as Span;
    found.push(span);
    if (isOpen(span)) for (const child of span.children.toReversed()) stack.push(child);
  }
  return found;
}

export function countBefore(items: readonly { index: number }[], limit: number): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((items[middle] as { index: number }).index < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

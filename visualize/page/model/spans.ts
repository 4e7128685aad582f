import type { TracedEvent } from '../../trace/trace.ts';

export interface Mark {
  /** The entry's place in its track. */
  index: number;
  time: number;
}

type EventType = TracedEvent['type'];
export type EventOf<Type extends EventType> = Extract<TracedEvent, { type: Type }>;

/** One row of the waterfall. */
export interface Span {
  id: number;
  kind: 'exchange' | 'turn' | 'llmCall' | 'backoff' | 'mend' | 'tool';
  label: string;
  exchangeId: string;
  /** The id of its Exchange, LlmCall or tool call. */
  subject: string;
  parent: Span | undefined;
  children: Span[];
  start: Mark;
  end?: Mark;
  /** The latest event of each type that is about it. */
  events: { [Type in EventType]?: Mark & { event: EventOf<Type> } };
}

interface OpenExchange {
  span: Span;
  turn?: Span;
  call?: Span;
  tools: Map<string, Span>;
}

/** Folds events into the tree Exchange → Turn → LlmCall or ToolExecution, with a sub-agent under its call. */
export class Spans {
  readonly roots: Span[] = [];
  /** In the order in which they began. */
  readonly all: Span[] = [];
  readonly awaitingApproval = new Set<Span>();
  readonly #open = new Map<string, OpenExchange>();

  get hasOpenExchange(): boolean {
    return this.#open.size > 0;
  }

  add(event: TracedEvent, mark: Mark): void {
    const span = this.#spanOf(event, mark);
    if (!span) return;
    Object.assign(span.events, { [event.type]: { ...mark, event } });
    if (event.type === 'approval_request') this.awaitingApproval.add(span);
    if (event.type === 'approval_resolved') this.awaitingApproval.delete(span);
    if (event.type.endsWith('_end') || span.kind === 'mend') this.#end(span, mark);
  }

  #spanOf(event: TracedEvent, start: Mark): Span | undefined {
    const { exchangeId, parentToolCallId = '' } = event;
    const begin = (kind: Span['kind'], label: string, parent: Span | undefined, subject = ''): Span => {
      const span = { id: this.all.length, kind, label, exchangeId, subject, parent, children: [], start, events: {} };
      this.all.push(span);
      (parent?.children ?? this.roots).push(span);
      return span;
    };
    if (event.type === 'exchange_start') {
      const caller = [...this.#open.values()].findLast(({ tools }) => tools.has(parentToolCallId));
      const span = begin(
        'exchange',
        caller ? 'Sub-agent' : 'Exchange',
        caller?.tools.get(parentToolCallId),
        exchangeId,
      );
      this.#open.set(exchangeId, { span, tools: new Map() });
      return span;
    }
    const open = this.#open.get(exchangeId);
    if (!open) return undefined;
    const holder = open.turn ?? open.span;
    switch (event.type) {
      case 'turn_start': {
        const previous = open.span.children.at(-1);
        open.turn = begin('turn', `${event.actor} turn`, open.span);
        if (event.actor === 'tool' && previous) adoptTools(previous, open.turn);
        return open.turn;
      }
      case 'turn_end':
        open.turn = undefined;
        return holder.kind === 'turn' ? holder : undefined;
      case 'retry':
        open.call = begin('backoff', 'backoff', holder);
        return open.call;
      case 'history_mended':
        return begin('mend', 'history mended', holder);
      case 'llm_call_start':
        if (open.call) this.#end(open.call, start);
        open.call = begin('llmCall', event.model, holder, event.llmCallId);
        return open.call;
      case 'llm_call_end':
        return open.call;
      case 'exchange_end':
        this.#open.delete(exchangeId);
        return open.span;
      default: {
        if (!('toolCallId' in event)) return undefined;
        const { toolCallId } = event;
        // A resumed Exchange hears of its calls only by what happens to them next.
        const tool = open.tools.get(toolCallId) ?? ('name' in event && begin('tool', event.name, holder, toolCallId));
        if (tool && event.type !== 'tool_end') open.tools.set(toolCallId, tool);
        else open.tools.delete(toolCallId);
        return tool || undefined;
      }
    }
  }

  /** A tool may outlive the turn in which it began, but nothing outlives its Exchange. */
  #end(span: Span, mark: Mark, endsAll = span.kind === 'exchange'): void {
    span.end ??= mark;
    this.awaitingApproval.delete(span);
    if (endsAll) for (const child of span.children) this.#end(child, mark, true);
  }
}

/** Calls that began while the reply streamed belong to the tool turn that follows it. */
function adoptTools(from: Span, turn: Span): void {
  if (from.events.turn_start?.event.actor === 'tool') return;
  const isAdopted = ({ kind, events }: Span): boolean =>
    kind === 'tool' && events.tool_end?.event.outcome !== 'discarded';
  turn.children = from.children.filter(isAdopted);
  from.children = from.children.filter((child) => !isAdopted(child));
  for (const tool of turn.children) tool.parent = turn;
}

/** A span's event of one type, if it has happened within the first `upTo` entries. */
export function seen<Type extends EventType>(span: Span, type: Type, upTo: number): EventOf<Type> | undefined {
  const marked = span.events[type];
  return marked && marked.index < upTo ? (marked.event as EventOf<Type>) : undefined;
}

/** Where a span stands, in the loop's own words. */
export function statusOf(span: Span, upTo: number): string {
  if (span.start.index >= upTo) return 'not_yet';
  const outcome =
    seen(span, 'exchange_end', upTo)?.result.stopReason ??
    (seen(span, 'llm_call_end', upTo) ?? seen(span, 'tool_end', upTo))?.outcome;
  if (outcome) return outcome;
  if (span.end && span.end.index < upTo) return 'ended';
  if (span.kind !== 'tool' || seen(span, 'tool_start', upTo)) return 'running';
  return seen(span, 'approval_request', upTo) && !seen(span, 'approval_resolved', upTo)
    ? 'awaiting_approval'
    : 'pending';
}

/** A call's latest input: the model's, then what the approver was shown, then what the approver made of it. */
export function inputOf(span: Span, upTo: number): unknown {
  const proposed = seen(span, 'approval_request', upTo) ?? seen(span, 'tool_call', upTo);
  return seen(span, 'approval_resolved', upTo)?.input ?? proposed?.input;
}

/** The input of a user or system turn, or that which opened an Exchange. */
export function promptOf(span: Span | undefined): Extract<EventOf<'turn_start'>, { content: unknown }> | undefined {
  const event = (span?.kind === 'exchange' ? span.children[0] : span)?.events.turn_start?.event;
  return event && 'content' in event ? event : undefined;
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

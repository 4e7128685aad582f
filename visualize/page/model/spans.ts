import type { TracedEvent } from '../../trace/trace.ts';
import { type EventOf, exchangeOf, latestEvent, type Mark, type Span } from './span.ts';

/** Beside those named `…_end`, these events end their span. */
const CLOSING_EVENTS: TracedEvent['type'][] = ['history_mended', 'workflow_changed', 'server_tool_result'];

interface Unfinished {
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
  /** By id, sub-agents included. */
  readonly exchanges = new Map<string, Span>();
  /** The calls that wait for somebody, those of a suspended Exchange included. */
  readonly waiting = new Set<Span>();
  /** A suspended Exchange stays here, since it goes on in the same rows if it is resumed. */
  readonly #unfinished = new Map<string, Unfinished>();
  /** How many sub-agents each tool has run. */
  readonly #runs = new Map<string, number>();

  get hasOpenExchange(): boolean {
    return [...this.#unfinished.values()].some(({ span }) => !span.end);
  }

  add(event: TracedEvent, mark: Mark): void {
    // The call comes again when its Exchange is resumed.
    if (event.type === 'tool_end' && event.outcome === 'suspended') return;
    const span = event.type === 'exchange_start' ? this.#start(event, mark) : this.#spanOf(event, mark);
    if (!span) return;
    note(span, event, mark);
    if (event.type === 'workflow_changed') note(exchangeOf(span), event, mark);
    if (event.type === 'approval_request' || event.type === 'result_request') this.waiting.add(span);
    if (event.type === 'approval_resolved') this.waiting.delete(span);
    if (event.type === 'exchange_end' && event.result.stopReason === 'suspended') span.end = mark;
    else if (event.type.endsWith('_end') || CLOSING_EVENTS.includes(event.type)) this.#end(span, mark);
  }

  /** A reply is lost in a crash. A tool call stays open, since the next process says how it ended. */
  crash(mark: Mark): void {
    for (const open of this.#unfinished.values()) {
      const { span, turn, call } = open;
      const { exchangeId } = span;
      if (!span.parent) {
        const own = { label: 'process crashed', exchangeId, subject: '', parent: turn ?? span, start: mark };
        this.#end(this.#begin({ kind: 'crash', ...own }), mark);
      }
      for (const lost of [call, turn]) if (lost) this.#end(lost, mark);
      open.turn = undefined;
    }
  }

  #begin(own: Pick<Span, 'kind' | 'label' | 'exchangeId' | 'subject' | 'parent' | 'start'>): Span {
    const span = { ...own, id: this.all.length, children: [], events: {} };
    this.all.push(span);
    (own.parent?.children ?? this.roots).push(span);
    return span;
  }

  #start({ exchangeId, parentToolCallId = '', resumed }: EventOf<'exchange_start'>, start: Mark): Span {
    const known = resumed && this.#unfinished.get(exchangeId)?.span;
    if (known) return Object.assign(known, { end: undefined });
    const caller = [...this.#unfinished.values()].findLast(({ tools }) => tools.has(parentToolCallId));
    const parent = caller?.tools.get(parentToolCallId);
    const label = parent ? 'Sub-agent' : 'Exchange';
    const span = this.#begin({ kind: 'exchange', label, exchangeId, subject: exchangeId, parent, start });
    if (parent) {
      this.#runs.set(parent.label, (this.#runs.get(parent.label) ?? 0) + 1);
      span.agent = `${parent.label} #${this.#runs.get(parent.label)}`;
    }
    this.exchanges.set(exchangeId, span);
    this.#unfinished.set(exchangeId, { span, tools: new Map() });
    return span;
  }

  #spanOf(event: TracedEvent, start: Mark): Span | undefined {
    const { exchangeId } = event;
    const open = this.#unfinished.get(exchangeId);
    if (!open) return undefined;
    const holder = open.turn ?? open.span;
    const begin = (kind: Span['kind'], label: string, subject = '', parent = holder): Span =>
      this.#begin({ kind, label, exchangeId, subject, parent, start });
    switch (event.type) {
      case 'turn_start': {
        const previous = open.span.children.at(-1);
        const isResumed = event.actor === 'tool' && previous && latestEvent(previous, 'turn_start')?.actor === 'tool';
        open.turn = isResumed ? previous : begin('turn', `${event.actor} turn`, '', open.span);
        open.turn.end = undefined;
        if (event.actor === 'tool' && previous && !isResumed) adoptTools(previous, open.turn);
        return open.turn;
      }
      case 'turn_end':
        open.turn = undefined;
        return holder.kind === 'turn' ? holder : undefined;
      case 'retry':
        open.call = begin('backoff', 'backoff');
        return open.call;
      case 'history_mended':
        return begin('mend', 'history mended');
      case 'workflow_changed':
        return begin('workflow', event.event.type);
      case 'server_tool_call': {
        const call = begin('serverTool', event.name, event.toolCallId, open.call);
        open.tools.set(event.toolCallId, call);
        return call;
      }
      case 'llm_call_start':
        if (open.call) this.#end(open.call, start);
        open.call = begin('llmCall', event.model, event.llmCallId);
        return open.call;
      case 'llm_call_end':
        if (event.discarded) for (const call of open.call?.children ?? []) this.#end(call, start);
        return open.call;
      case 'exchange_end':
        return open.span;
      default: {
        if (!('toolCallId' in event)) return undefined;
        const { toolCallId } = event;
        // An Exchange that began in another process hears of its calls only by what happens to them next.
        const tool = open.tools.get(toolCallId) ?? ('name' in event && begin('tool', event.name, toolCallId));
        if (tool && event.type !== 'tool_end' && event.type !== 'server_tool_result') open.tools.set(toolCallId, tool);
        else open.tools.delete(toolCallId);
        return tool || undefined;
      }
    }
  }

  /** A tool may outlive the turn in which it began, but nothing outlives its Exchange. */
  #end(span: Span, mark: Mark, endsAll = span.kind === 'exchange'): void {
    span.end ??= mark;
    this.waiting.delete(span);
    if (span.kind === 'exchange') this.#unfinished.delete(span.exchangeId);
    if (endsAll) for (const child of span.children) this.#end(child, mark, true);
  }
}

function note(span: Span, event: TracedEvent, mark: Mark): void {
  const events: Partial<Record<string, unknown[]>> = span.events;
  events[event.type] ??= [];
  events[event.type]?.push({ ...mark, event });
}

/** Calls that began while the reply streamed belong to the tool turn that follows it. */
function adoptTools(from: Span, turn: Span): void {
  const isAdopted = (span: Span): boolean =>
    span.kind === 'tool' && latestEvent(span, 'tool_end')?.outcome !== 'discarded';
  turn.children = from.children.filter(isAdopted);
  from.children = from.children.filter((child) => !isAdopted(child));
  for (const tool of turn.children) tool.parent = turn;
}

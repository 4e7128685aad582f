import { type Attributes, context, type Span, SpanKind, SpanStatusCode, type Tracer, trace } from '@opentelemetry/api';
import type { ExchangeEvent, Instrument, PendingEffect, Prompt } from '../index.ts';
import { type EventOf, llmCallAttributes, messageAttributes, resultAttributes, textOf } from './attributes.ts';

interface Settings {
  name?: string;
  content?: boolean;
  attributes?: Attributes;
}

/** The spans of one Exchange. Their parents are held here, since effects run in whichever context woke the chart. */
export class ExchangeSpans implements Instrument {
  readonly #tracer: Tracer;
  readonly #settings: Settings;
  readonly #shared: Attributes;
  readonly #llmCalls = new Map<string, Span>();
  readonly #tools = new Map<string, Span>();
  readonly #inputs: Prompt[] = [];
  #context = context.active();
  #exchange: Span | undefined;

  constructor(tracer: Tracer, settings: Settings) {
    this.#tracer = tracer;
    this.#settings = settings;
    this.#shared = { 'gen_ai.provider.name': 'anthropic', 'gen_ai.agent.name': settings.name, ...settings.attributes };
  }

  onEvent(event: ExchangeEvent): void {
    switch (event.type) {
      case 'exchange_start':
        this.#startExchange(event);
        break;
      case 'turn_start':
        if (this.#settings.content && 'content' in event) this.#inputs.push(event.content);
        break;
      case 'llm_call_start':
        this.#startLlmCall(event);
        break;
      case 'llm_call_end':
        this.#end(take(this.#llmCalls, event.llmCallId), llmCallAttributes(event), event.error);
        break;
      case 'retry':
        this.#exchange?.addEvent('turnchart.retry', { attempt: event.attempt, delay_ms: event.delayMs });
        break;
      case 'history_mended':
        this.#exchange?.addEvent('turnchart.history_mended', { reason: event.reason });
        break;
      case 'approval_request':
        this.#exchange?.addEvent('turnchart.approval_request', toolIdentity(event));
        break;
      case 'approval_resolved':
        this.#exchange?.addEvent('turnchart.approval_resolved', { ...toolIdentity(event), approved: event.approved });
        break;
      case 'tool_start':
        this.#tools.set(event.toolCallId, this.#startTool(event));
        break;
      case 'tool_end':
        this.#endTool(event);
        break;
      case 'exchange_end':
        this.#endExchange(event);
        break;
    }
  }

  around<T>(effect: PendingEffect, run: () => T): T {
    const span = effect.type === 'tool' ? this.#tools.get(effect.toolCallId) : this.#llmCalls.get(effect.llmCallId);
    if (effect.type === 'llm_call') span?.setAttribute('gen_ai.request.max_tokens', effect.request.max_tokens);
    else if (this.#settings.content) span?.setAttribute('gen_ai.tool.call.arguments', JSON.stringify(effect.input));
    return context.with(span ? trace.setSpan(this.#context, span) : this.#context, run);
  }

  #startExchange({ exchangeId, conversationId, kind, resumed }: EventOf<'exchange_start'>): void {
    this.#shared['gen_ai.conversation.id'] ??= conversationId;
    this.#exchange = this.#start('invoke_agent', this.#settings.name, SpanKind.INTERNAL, {
      'turnchart.exchange.id': exchangeId,
      'turnchart.exchange.kind': kind,
      'turnchart.exchange.resumed': resumed,
    });
    this.#context = trace.setSpan(this.#context, this.#exchange);
  }

  #endExchange({ result }: EventOf<'exchange_end'>): void {
    const content = this.#settings.content && messageAttributes(this.#inputs, result);
    this.#end(this.#exchange, { ...resultAttributes(result), ...content }, result.error);
  }

  #startLlmCall({ llmCallId, model, purpose }: EventOf<'llm_call_start'>): void {
    const attributes = {
      'gen_ai.request.model': model,
      'gen_ai.request.stream': true,
      'turnchart.llm_call.purpose': purpose,
    };
    this.#llmCalls.set(llmCallId, this.#start('chat', model, SpanKind.CLIENT, attributes));
  }

  #startTool(call: { toolCallId: string; name: string }): Span {
    const attributes = { ...toolIdentity(call), 'gen_ai.tool.type': 'function' };
    return this.#start('execute_tool', call.name, SpanKind.INTERNAL, attributes);
  }

  /** A call that was answered without running gets a span of no length. One that will come again gets none yet. */
  #endTool(event: EventOf<'tool_end'>): void {
    const { toolCallId, outcome } = event;
    const isAnswered = outcome !== 'suspended' && outcome !== 'discarded';
    const span = take(this.#tools, toolCallId) ?? (isAnswered ? this.#startTool(event) : undefined);
    const text = this.#settings.content && isAnswered ? textOf(event.content) : undefined;
    const error = outcome === 'failed' || outcome === 'unknown' ? { code: 'tool_error', message: text } : undefined;
    this.#end(span, { 'turnchart.tool.outcome': outcome, 'gen_ai.tool.call.result': error ? undefined : text }, error);
  }

  #start(operation: string, subject: string | undefined, kind: SpanKind, own: Attributes): Span {
    const attributes = { ...this.#shared, 'gen_ai.operation.name': operation, ...own };
    return this.#tracer.startSpan(subject ? `${operation} ${subject}` : operation, { kind, attributes }, this.#context);
  }

  /** An error's message can quote a prompt or a result, so it counts as content. */
  #end(span: Span | undefined, attributes: Attributes, error: { code: string; message?: string } | undefined): void {
    span?.setAttributes({ ...attributes, 'error.type': error?.code });
    if (error)
      span?.setStatus({ code: SpanStatusCode.ERROR, message: this.#settings.content ? error.message : undefined });
    span?.end();
  }
}

function toolIdentity({ toolCallId, name }: { toolCallId: string; name?: string }): Attributes {
  return { 'gen_ai.tool.call.id': toolCallId, ...(name !== undefined && { 'gen_ai.tool.name': name }) };
}

function take(spans: Map<string, Span>, id: string): Span | undefined {
  const span = spans.get(id);
  spans.delete(id);
  return span;
}

import { type Attributes, context, type Span, SpanKind, SpanStatusCode, type Tracer, trace } from '@opentelemetry/api';
import type { ExchangeEvent, Instrument, Message, PendingEffect, Prompt } from '../index.ts';
import { serverResultText } from '../shown-text.ts';
import {
  type EventOf,
  guidanceIn,
  llmCallAttributes,
  messageAttributes,
  resultAttributes,
  spanTextOf,
  workflowAttributes,
} from './attributes.ts';

interface Settings {
  name?: string;
  content?: boolean;
  attributes?: Attributes;
}

const ARGUMENTS = 'gen_ai.tool.call.arguments';

/** The spans of one Exchange. It keeps each span's parent itself, because an effect can begin in any async context. */
export class ExchangeSpans implements Instrument {
  readonly #tracer: Tracer;
  readonly #settings: Settings;
  readonly #shared: Attributes;
  readonly #llmCalls = new Map<string, Span>();
  readonly #tools = new Map<string, Span>();
  /** A paused turn gives a server tool's result in a later LlmCall than the one that made the call. */
  readonly #serverTools = new Map<string, { span: Span; llmCallId: string }>();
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
        this.#endLlmCall(event);
        break;
      case 'server_tool_call':
        this.#startServerTool(event);
        break;
      case 'server_tool_result':
        this.#endServerTool(event);
        break;
      case 'result_request':
        this.#awaitResult(event);
        break;
      case 'result_refused':
        this.#tools
          .get(event.toolCallId)
          ?.addEvent('turnchart.result_refused', this.#content('problem', event.problem));
        break;
      case 'workflow_changed':
        this.#exchange?.addEvent('turnchart.workflow_changed', {
          'turnchart.workflow.event.type': event.event.type,
          ...this.#content('turnchart.workflow.event.body', event.event),
          ...workflowAttributes(event.workflow, this.#settings.content),
        });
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
    if (effect.type === 'llm_call') {
      const { max_tokens, messages } = effect.request;
      const guidance = this.#settings.content ? guidanceIn(messages as Message[]) : undefined;
      span?.setAttributes({ 'gen_ai.request.max_tokens': max_tokens, 'turnchart.llm_call.guidance': guidance });
    } else span?.setAttributes(this.#content(ARGUMENTS, effect.input));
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
    const workflow = result.workflow && workflowAttributes(result.workflow, this.#settings.content);
    this.#dropServerTools(result.stopReason === 'suspended' ? 'suspended' : 'unanswered');
    this.#end(this.#exchange, { ...resultAttributes(result), ...workflow, ...content }, result.error);
  }

  #startLlmCall({ llmCallId, model, purpose }: EventOf<'llm_call_start'>): void {
    const attributes = {
      'gen_ai.request.model': model,
      'gen_ai.request.stream': true,
      'turnchart.llm_call.purpose': purpose,
    };
    this.#llmCalls.set(llmCallId, this.#start('chat', model, SpanKind.CLIENT, attributes));
  }

  #endLlmCall(event: EventOf<'llm_call_end'>): void {
    const { llmCallId, discarded, citations, error } = event;
    if (discarded) this.#dropServerTools('discarded', llmCallId);
    const attributes = { ...llmCallAttributes(event), ...this.#content('turnchart.llm_call.citations', citations) };
    this.#end(take(this.#llmCalls, llmCallId), attributes, error);
  }

  /** The conventions call a tool that the provider runs an extension. */
  #startServerTool(call: EventOf<'server_tool_call'>): void {
    const { toolCallId, llmCallId, name, input } = call;
    const attributes = { ...toolIdentity(call), 'gen_ai.tool.type': 'extension', ...this.#content(ARGUMENTS, input) };
    const span = this.#start('execute_tool', name, SpanKind.INTERNAL, attributes, this.#llmCalls.get(llmCallId));
    this.#serverTools.set(toolCallId, { span, llmCallId });
  }

  #endServerTool({ toolCallId, content, isError }: EventOf<'server_tool_result'>): void {
    const text = this.#settings.content ? serverResultText(content) : undefined;
    this.#endCall(take(this.#serverTools, toolCallId)?.span, isError ? 'failed' : 'succeeded', text);
  }

  /** Ends the spans of the server tools that have no result: those of one LlmCall, or all. */
  #dropServerTools(outcome: string, of?: string): void {
    for (const [id, { llmCallId }] of this.#serverTools)
      if (llmCallId === (of ?? llmCallId)) this.#endCall(take(this.#serverTools, id)?.span, outcome, undefined);
  }

  /** A call that was waiting before a resume does not start again, so its span begins here. */
  #awaitResult(request: EventOf<'result_request'>): void {
    const { toolCallId, input, deadline } = request;
    const span = this.#tools.get(toolCallId) ?? this.#startTool(request);
    this.#tools.set(toolCallId, span);
    span.setAttributes(this.#content(ARGUMENTS, input));
    span.addEvent('turnchart.result_request', deadline === undefined ? {} : { deadline: new Date(deadline).toJSON() });
  }

  #startTool(call: { toolCallId: string; name: string }): Span {
    const attributes = { ...toolIdentity(call), 'gen_ai.tool.type': 'function' };
    return this.#start('execute_tool', call.name, SpanKind.INTERNAL, attributes);
  }

  /** A call that was answered without running gets a span of no length. A suspended or discarded one gets none. */
  #endTool(event: EventOf<'tool_end'>): void {
    const { toolCallId, outcome } = event;
    const isAnswered = outcome !== 'suspended' && outcome !== 'discarded';
    const span = take(this.#tools, toolCallId) ?? (isAnswered ? this.#startTool(event) : undefined);
    const text = this.#settings.content && isAnswered ? spanTextOf(event.content) : undefined;
    span?.setAttributes(this.#content('turnchart.tool.data', event.data));
    this.#endCall(span, outcome, text);
  }

  #endCall(span: Span | undefined, outcome: string, text: string | undefined): void {
    const error = outcome === 'failed' || outcome === 'unknown' ? { code: 'tool_error', message: text } : undefined;
    this.#end(span, { 'turnchart.tool.outcome': outcome, 'gen_ai.tool.call.result': error ? undefined : text }, error);
  }

  /** An attribute that is recorded only when content is. */
  #content(key: string, value: unknown): Attributes {
    if (!this.#settings.content || value === undefined) return {};
    return { [key]: typeof value === 'string' ? value : JSON.stringify(value) };
  }

  #start(operation: string, subject: string | undefined, kind: SpanKind, own: Attributes, parent?: Span): Span {
    const within = parent ? trace.setSpan(this.#context, parent) : this.#context;
    const attributes = { ...this.#shared, 'gen_ai.operation.name': operation, ...own };
    return this.#tracer.startSpan(subject ? `${operation} ${subject}` : operation, { kind, attributes }, within);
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

function take<Value>(open: Map<string, Value>, id: string): Value | undefined {
  const value = open.get(id);
  open.delete(id);
  return value;
}

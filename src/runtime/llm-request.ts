import type { LlmCallEvent } from '../../machines/llm-call.ts';
import type { ToolUse } from '../history/message.ts';
import { type CallListener, ModelCall } from '../model/call.ts';
import type { LlmCallInput, LlmCallReport } from '../model/report.ts';
import type { RequestBody } from '../model/request.ts';
import type { Session } from './session.ts';

/** Joins one model call to its Exchange: deltas go to the listeners, and the rest to the LlmCall's chart. */
export class LlmRequest implements CallListener {
  readonly call: ModelCall;
  readonly #session: Session;
  readonly #llmCallId: string;
  readonly #send: (event: LlmCallEvent) => void;
  readonly #callIds = new Set<string>();

  constructor(session: Session, input: LlmCallInput, send: (event: LlmCallEvent) => void) {
    const { plan, exchangeId } = session;
    const { messages: history, container } = session.chart.ledger;
    const { stallTimeoutMs } = plan;
    const { maxDelayMs } = plan.settings.retry;
    this.#session = session;
    this.#llmCallId = input.llmCallId;
    this.#send = send;
    const ask = { ...input, exchangeId, history, container, stallTimeoutMs, maxDelayMs };
    this.call = session.liveCall = new ModelCall(plan.client, session.requests, ask, this);
  }

  dispose(): void {
    if (this.#session.liveCall === this.call) this.#session.liveCall = undefined;
    this.call.dispose();
  }

  clearance(request: RequestBody): Promise<void> {
    return this.#session.clearance({ type: 'llm_call', llmCallId: this.#llmCallId, request });
  }

  around<T>(run: () => T, request: RequestBody): T {
    return this.#session.around({ type: 'llm_call', llmCallId: this.#llmCallId, request }, run);
  }

  /** A sub-agent's id must also differ from its siblings', or a decision on one call could land on another. */
  uniqueId(base: string): string {
    const { callIds, chart, launch } = this.#session;
    const inHistory = callIds.in(chart.ledger.messages);
    const inReply = this.#callIds;
    let id = base;
    let suffix = inReply.size + inHistory.size;
    while (inReply.has(id) || inHistory.has(id) || launch?.siblingIds?.has(id)) id = `${base}_${++suffix}`;
    inReply.add(id);
    launch?.siblingIds?.add(id);
    return id;
  }

  opened(): void {
    this.#send({ type: 'stream.opened' });
  }

  text(text: string): void {
    const session = this.#session;
    session.emit({ type: 'text_delta', exchangeId: session.exchangeId, llmCallId: this.#llmCallId, text });
  }

  thinking(text: string): void {
    const session = this.#session;
    session.emit({ type: 'thinking_delta', exchangeId: session.exchangeId, llmCallId: this.#llmCallId, text });
  }

  toolInput({ id: toolCallId, name }: ToolUse, text: string): void {
    const { exchangeId } = this.#session;
    this.#session.emit({ type: 'tool_input_delta', exchangeId, llmCallId: this.#llmCallId, toolCallId, name, text });
  }

  leadingCall(call: ToolUse, index: number): boolean {
    if (!this.#session.plan.tools.get(call.name)?.readOnly) return false;
    this.#send({ type: 'stream.toolCall', index, call });
    return true;
  }

  ended(report: LlmCallReport, cause: unknown): void {
    this.dispose();
    if (report.failure) this.#session.keepCause(report.failure.error, cause);
    this.#send({ type: report.call.outcome === 'completed' ? 'stream.completed' : 'stream.failed', report });
  }
}

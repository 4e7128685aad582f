import type { AnyActorRef } from 'xstate';
import { type CallListener, ModelCall } from '../api/call.ts';
import type { LlmCallInput, LlmCallReport } from '../api/report.ts';
import type { RequestBody } from '../api/request.ts';
import type { Block, ToolUse } from '../history/message.ts';
import { serverStepOf } from '../history/server-tools.ts';
import type { LlmCallRecord } from '../ledger/result.ts';
import type { LiveExchange } from './live-exchange.ts';

/** The effect of one LlmCall: its deltas go to the listeners, and the rest of what happens to its chart. */
export class LlmRun implements CallListener {
  readonly #exchange: LiveExchange;
  readonly #actor: AnyActorRef;
  readonly #llmCallId: string;
  readonly #call: ModelCall;
  readonly #callIds: string[] = [];
  /** The blocks of server tools that have been announced. */
  #told: Set<Block> | undefined;

  constructor(exchange: LiveExchange, actor: AnyActorRef, input: LlmCallInput) {
    const { config, exchangeId } = exchange;
    const { messages, container, brief, refusesSystem } = exchange.chart.ledger;
    const source = { messages, container, brief, refusesSystem };
    const { llmCallId, model, purpose, messageCount } = input;
    const { stallTimeoutMs } = config;
    const { maxDelayMs } = config.settings.retry;
    this.#exchange = exchange;
    this.#actor = actor;
    this.#llmCallId = llmCallId;
    const ask = { llmCallId, model, purpose, messageCount, exchangeId, source, stallTimeoutMs, maxDelayMs };
    this.#call = new ModelCall(config.client, exchange.writer, ask, this);
  }

  cancel(): void {
    this.#call.cancel();
  }

  dispose(): void {
    this.#call.dispose();
  }

  record(): LlmCallRecord {
    return this.#call.record('aborted');
  }

  whenAllowed(request: RequestBody, shortened: RequestBody): Promise<unknown> {
    const effect = { type: 'llm_call', llmCallId: this.#llmCallId, request } as const;
    return this.#exchange.whenAllowed(shortened === request ? effect : { ...effect, shortened });
  }

  around<T>(run: () => T, request: RequestBody): T {
    return this.#exchange.around({ type: 'llm_call', llmCallId: this.#llmCallId, request }, run);
  }

  uniqueId(wanted: string): string {
    const id = this.#exchange.callIds.take(wanted);
    this.#callIds.push(id);
    return id;
  }

  opened(): void {
    this.#actor.send({ type: 'stream.opened' });
  }

  text(text: string): void {
    const exchange = this.#exchange;
    exchange.emit({ type: 'text_delta', exchangeId: exchange.exchangeId, llmCallId: this.#llmCallId, text });
  }

  thinking(text: string): void {
    const exchange = this.#exchange;
    exchange.emit({ type: 'thinking_delta', exchangeId: exchange.exchangeId, llmCallId: this.#llmCallId, text });
  }

  toolInput({ id: toolCallId, name }: ToolUse, text: string): void {
    const { exchangeId } = this.#exchange;
    this.#exchange.emit({ type: 'tool_input_delta', exchangeId, llmCallId: this.#llmCallId, toolCallId, name, text });
  }

  closed(block: Block): void {
    const step = block.type !== 'text' && block.type !== 'tool_use' && serverStepOf(block);
    if (!step || this.#told?.has(block)) return;
    this.#told = (this.#told ?? new Set<Block>()).add(block);
    this.#exchange.announce({ ...step, llmCallId: this.#llmCallId });
  }

  leadingCall(call: ToolUse, index: number): boolean {
    if (!this.#exchange.config.tools.get(call.name)?.readOnly) return false;
    this.#actor.send({ type: 'stream.toolCall', index, call });
    return true;
  }

  ended(report: LlmCallReport, cause: unknown): void {
    const exchange = this.#exchange;
    // A block may have come whole with the start of the message, or been left open by a gateway.
    for (const block of report.blocks) this.closed(block);
    exchange.llmRun = undefined;
    if (report.failure) exchange.keepCause(report.failure.error, cause);
    this.#actor.send({ type: report.call.outcome === 'completed' ? 'stream.completed' : 'stream.failed', report });
    if (this.#callIds.length === 0) return;
    const kept = new Set(exchange.chart.ledger.callIds.slice(-this.#callIds.length));
    for (const id of this.#callIds) if (!kept.has(id)) exchange.callIds.release(id);
  }
}

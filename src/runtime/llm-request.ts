import type { LlmCallEvent, LlmCallInput, LlmCallReport } from '../../machines/llm-call.ts';
import { copyJson } from '../history/json.ts';
import type { Block, Message, ToolUse } from '../history/message.ts';
import type { LlmCallRecord } from '../ledger/result.ts';
import { failureOf, StreamError } from '../model/failure.ts';
import { type FoldListener, ReplyFold } from '../model/fold.ts';
import type { RequestBody } from '../model/request.ts';
import { cancel, drain, readEvents, type SseSink } from '../model/sse.ts';
import type { EffectBody } from './intercept.ts';
import type { Session } from './session.ts';
import { atDeadline } from './timer.ts';

/** The one HTTP request of an LlmCall. It reports what happened, and decides nothing. */
export class LlmRequest implements FoldListener, SseSink {
  isDone = false;
  readonly #session: Session;
  readonly #input: LlmCallInput;
  readonly #send: (event: LlmCallEvent) => void;
  readonly #history: Message[];
  readonly #fold = new ReplyFold(this);
  readonly #controller = new AbortController();
  readonly #callIds = new Set<string>();
  #sent: RequestBody | undefined;
  #reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  #requestId: string | null = null;
  #startedAt = Date.now();
  #firstTokenAt: number | undefined;
  #lastBytesAt = 0;
  #lastEventAt = 0;
  #stopWatching: (() => void) | undefined;
  /** How many of the reply's calls were offered for an early start, or -1 once no more can be. */
  #offered = 0;

  constructor(session: Session, input: LlmCallInput, send: (event: LlmCallEvent) => void) {
    this.#session = session;
    this.#input = input;
    this.#send = send;
    this.#history = session.chart.ledger.messages;
    session.liveCall = () => this.#record('aborted');
    this.#request().catch((error: unknown) => this.#end('failed', error));
  }

  /** Stops the request, and reports the text and usage so far. */
  cancel(): void {
    this.#end('aborted');
  }

  dispose(): void {
    if (this.isDone) return;
    this.isDone = true;
    this.#session.liveCall = undefined;
    this.#stopWatching?.();
    if (this.#reader && this.#fold.isComplete) {
      drain(this.#reader);
      return;
    }
    this.#controller.abort();
    if (this.#reader) cancel(this.#reader);
  }

  async #request(): Promise<void> {
    const session = this.#session;
    const { client, stallTimeoutMs } = session.plan;
    const request = session.requests.write(this.#input, this.#history, session.chart.ledger.container);
    const effect: EffectBody = { type: 'llm_call', llmCallId: this.#input.llmCallId, request };
    await session.clearance(effect);
    if (this.isDone) return;
    const body = session.requests.thread?.shorten(request, this.#history) ?? request;
    this.#sent = body;
    this.#startedAt = this.#lastEventAt = Date.now();
    this.#watch(stallTimeoutMs, client.streamIdleTimeout || Number.POSITIVE_INFINITY);
    const options = {
      signal: this.#controller.signal,
      maxRetries: 0,
      ...session.requests.bodies.optionsFor(client, body),
    };
    const response = await session.around(effect, () => client.beta.messages.create(body, options).asResponse());
    this.#requestId = response.headers.get('request-id');
    this.#reader = response.body?.getReader();
    if (!this.#reader) throw new StreamError('broken_stream', 'The response was empty.');
    if (this.isDone) return cancel(this.#reader);
    this.onBytes();
    this.#send({ type: 'stream.opened' });
    await readEvents(this.#reader, this);
  }

  /** The SDK times the wait for headers. Once they have come, its idle timeout is ours to keep. */
  #watch(stallMs: number, idleMs: number): void {
    this.#stopWatching = atDeadline(
      () => Math.min(this.#lastEventAt + stallMs, (this.#reader ? this.#lastBytesAt : Date.now()) + idleMs),
      () =>
        this.#end(
          'failed',
          new StreamError('stalled', `The stream stalled: no event came for ${Date.now() - this.#lastEventAt} ms.`),
        ),
    );
  }

  onBytes(): void {
    this.#lastBytesAt = Date.now();
  }

  onData(data: string): void {
    const event = JSON.parse(data);
    if (event.type === 'ping') return;
    if (event.type === 'error') throw new StreamError(event.error?.type ?? 'api_error', event.error?.message ?? data);
    this.#lastEventAt = this.#lastBytesAt;
    this.#fold.accept(event);
    if (this.#fold.isComplete) this.#end('completed');
  }

  text(text: string): void {
    if (text && !this.isDone)
      this.#session.emit({
        type: 'text_delta',
        exchangeId: this.#session.exchangeId,
        llmCallId: this.#input.llmCallId,
        text,
      });
  }

  thinking(text: string): void {
    if (text && !this.isDone)
      this.#session.emit({
        type: 'thinking_delta',
        exchangeId: this.#session.exchangeId,
        llmCallId: this.#input.llmCallId,
        text,
      });
  }

  toolInput({ id: toolCallId, name }: ToolUse, text: string): void {
    const { exchangeId } = this.#session;
    this.#session.emit({
      type: 'tool_input_delta',
      exchangeId,
      llmCallId: this.#input.llmCallId,
      toolCallId,
      name,
      text,
    });
  }

  opened(block: Block): void {
    const fold = this.#fold;
    this.#firstTokenAt ??= Date.now();
    // A refusal may have cut short the call before a `fallback` block, and the server keeps no thread after one.
    if (block.type === 'fallback') this.#offered = -1;
    if (
      this.#session.requests.legalise(block, this.#callIds, this.#session.launch?.siblingIds) ||
      block.type === 'fallback'
    )
      fold.isEdited = true;
    const call = this.#offered < 0 ? undefined : fold.callAt(fold.length - 1);
    if (!call) return;
    const index = this.#offered;
    const isLeading = index === this.#callIds.size - (block.type === 'tool_use' ? 2 : 1);
    this.#offered = isLeading && this.#session.plan.tools.get(call.name)?.readOnly ? index + 1 : -1;
    if (this.#offered > 0) this.#send({ type: 'stream.toolCall', index, call });
  }

  #end(outcome: LlmCallRecord['outcome'], error?: unknown): void {
    if (this.isDone) return;
    const session = this.#session;
    const fold = this.#fold;
    const { message, badInputs } = fold;
    const report: LlmCallReport = {
      call: this.#record(outcome, error),
      blocks: fold.blocks(),
      contextTokens: fold.measure().contextTokens,
      container: message?.container?.id,
      stopDetails: message?.stop_details ? copyJson({ ...message.stop_details }) : undefined,
      badInputs,
      failure: outcome === 'failed' ? this.#failure(error) : undefined,
      endedAt: Date.now(),
      jitter: Math.random(),
    };
    if (message && this.#sent) {
      const isWhole = outcome === 'completed' && fold.isAsWritten(report.blocks);
      session.requests.thread?.answered(
        this.#sent,
        this.#history,
        isWhole ? { messageId: message.id, reply: report.blocks } : undefined,
      );
    }
    this.dispose();
    this.#send({ type: outcome === 'completed' ? 'stream.completed' : 'stream.failed', report });
  }

  #record(outcome: LlmCallRecord['outcome'], error?: unknown): LlmCallRecord {
    const { message } = this.#fold;
    const { llmCallId, purpose, model } = this.#input;
    return {
      llmCallId,
      exchangeId: this.#session.exchangeId,
      purpose,
      model: message?.model ?? model,
      outcome,
      stopReason: message?.stop_reason ?? null,
      usage: this.#fold.measure().usage,
      requestId: this.#requestId ?? (error as { requestID?: string } | undefined)?.requestID ?? null,
      timeToFirstTokenMs: this.#firstTokenAt === undefined ? null : this.#firstTokenAt - this.#startedAt,
      durationMs: Date.now() - this.#startedAt,
    };
  }

  #failure(error: unknown): LlmCallReport['failure'] {
    const { plan, requests } = this.#session;
    const failure = failureOf(error, {
      maxDelayMs: plan.settings.retry.maxDelayMs,
      refreshesTokens: Boolean(plan.client.credentials),
      isThreaded: this.#sent?.thread != null,
      firstMessage: this.#input.messageCount - (this.#sent?.messages.length ?? 0),
    });
    requests.thread?.refused(failure.error.code);
    this.#session.keepCause(failure.error, error);
    return failure;
  }
}

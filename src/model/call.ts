import type { Middleware } from '@anthropic-ai/sdk';
import { copyJson } from '../history/json.ts';
import type { Block, Message, ToolUse } from '../history/message.ts';
import type { LlmCallRecord } from '../ledger/result.ts';
import { after, now } from '../timer.ts';
import type { Client } from './client.ts';
import { failureOf, StreamError } from './failure.ts';
import { type FoldListener, ReplyFold } from './fold.ts';
import { secretsOf } from './redact.ts';
import type { LlmCallInput, LlmCallReport } from './report.ts';
import type { RequestBody, RequestWriter } from './request.ts';
import { cancel, drain, readEvents, type SseSink } from './sse.ts';

/** What to ask the model, and how long to wait. */
export interface Ask extends LlmCallInput {
  exchangeId: string;
  /** Neither this array nor its messages may change afterwards. */
  history: Message[];
  container: string | null;
  stallTimeoutMs: number;
  /** The longest wait before a retry, so that an error can say when the API asks for more. */
  maxDelayMs: number;
}

/** The caller's side of a model call. Only `clearance` and `around` can be called before the constructor returns. */
export interface CallListener {
  /** The request is sent once the promise resolves, or at once if there is none. A rejection fails the call. */
  clearance(request: RequestBody): Promise<unknown> | undefined;
  /** Must call `run`, which sends the request, and return what it returns. */
  around<T>(run: () => T, request: RequestBody): T;
  /** The id for a tool call that the server named `id`: the same, unless it is taken, if only by this very reply. */
  uniqueId(id: string): string;
  /** The response's headers have come. */
  opened(): void;
  text(text: string): void;
  thinking(text: string): void;
  toolInput(call: ToolUse, json: string): void;
  /** The reply's call at `index` is whole, and could start early. Return false to hear of no later ones. */
  leadingCall(call: ToolUse, index: number): boolean;
  /** Called once, and last, unless the call was disposed of first. `cause` is what was thrown, if it failed. */
  ended(report: LlmCallReport, cause: unknown): void;
}

/** One HTTP request to the model. It reports what happened, and decides nothing. */
export class ModelCall implements FoldListener, SseSink {
  isDone = false;
  readonly #client: Client;
  readonly #writer: RequestWriter;
  readonly #ask: Ask;
  readonly #listener: CallListener;
  readonly #fold = new ReplyFold(this);
  readonly #controller = new AbortController();
  #sent: RequestBody | undefined;
  #sentHeaders: Headers | undefined;
  #reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  #requestId: string | null = null;
  #startedAt = now();
  #firstTokenAt: number | undefined;
  #lastBytesAt = 0;
  #lastEventAt = 0;
  #stopWatching: (() => void) | undefined;
  #calls = 0;
  /** How many of the reply's calls were offered for an early start, or -1 once no more can be. */
  #offered = 0;

  constructor(client: Client, writer: RequestWriter, ask: Ask, listener: CallListener) {
    this.#client = client;
    this.#writer = writer;
    this.#ask = ask;
    this.#listener = listener;
    this.#request().catch((error: unknown) => this.#end('failed', error));
  }

  /** Stops the request, and reports the text and usage so far. */
  cancel(): void {
    this.#end('aborted');
  }

  /** Stops the request, and reports nothing. */
  dispose(): void {
    if (this.isDone) return;
    this.isDone = true;
    this.#stopWatching?.();
    if (this.#reader && this.#fold.isComplete) {
      drain(this.#reader);
      return;
    }
    this.#controller.abort();
    if (this.#reader) cancel(this.#reader);
  }

  /** The call's record, as it would stand if it ended now. */
  record(outcome: LlmCallRecord['outcome'], error?: unknown): LlmCallRecord {
    const { message } = this.#fold;
    const { llmCallId, exchangeId, purpose, model } = this.#ask;
    return {
      llmCallId,
      exchangeId,
      purpose,
      model: message?.model ?? model,
      outcome,
      stopReason: message?.stop_reason ?? null,
      usage: this.#fold.measure().usage,
      requestId: this.#requestId ?? (error as { requestID?: string } | undefined)?.requestID ?? null,
      timeToFirstTokenMs: this.#firstTokenAt === undefined ? null : Math.round(this.#firstTokenAt - this.#startedAt),
      durationMs: Math.round(now() - this.#startedAt),
    };
  }

  async #request(): Promise<void> {
    const client = this.#client;
    const writer = this.#writer;
    const { history, container } = this.#ask;
    const request = writer.write(this.#ask, history, container);
    const clearance = this.#listener.clearance(request);
    if (clearance) await clearance;
    if (this.isDone) return;
    const body = writer.thread?.shorten(request, history) ?? request;
    this.#sent = body;
    this.#startedAt = this.#lastEventAt = now();
    this.#watch(this.#startedAt);
    const options = { signal: this.#controller.signal, maxRetries: 0, ...writer.bodies.optionsFor(client, body) };
    // A token that comes from a function or a provider is known only by the header that carries it.
    if (client.apiKey === null && client.authToken === null)
      options.middleware = [...(options.middleware ?? []), this.#noteHeaders.bind(this)];
    const response = await this.#listener.around(
      () => client.beta.messages.create(body, options).asResponse(),
      request,
    );
    this.#requestId = response.headers.get('request-id');
    this.#reader = response.body?.getReader();
    if (!this.#reader) throw new StreamError('broken_stream', 'The response was empty.');
    if (this.isDone) return cancel(this.#reader);
    this.onBytes();
    this.#listener.opened();
    await readEvents(this.#reader, this);
  }

  #noteHeaders(...[request, next]: Parameters<Middleware>): ReturnType<Middleware> {
    this.#sentHeaders = request.headers;
    return next(request);
  }

  /** The SDK times the wait for headers. Once they have come, its idle timeout is ours to keep. */
  #watch(time: number): void {
    const idleMs = this.#client.streamIdleTimeout || Number.POSITIVE_INFINITY;
    const lastBytesAt = this.#reader ? this.#lastBytesAt : time;
    const deadline = Math.min(this.#lastEventAt + this.#ask.stallTimeoutMs, lastBytesAt + idleMs);
    if (deadline > time) this.#stopWatching = after(deadline - time, () => this.#watch(Math.max(deadline, now())));
    else {
      const waited = Math.round(time - this.#lastEventAt);
      this.#end('failed', new StreamError('stalled', `The stream stalled: no event came for ${waited} ms.`));
    }
  }

  onBytes(): void {
    this.#lastBytesAt = now();
  }

  onData(data: string): void {
    const event = JSON.parse(data);
    if (event.type === 'ping') return;
    if (event.type === 'error')
      throw new StreamError(event.error?.type ?? 'api_error', event.error?.message ?? data, {
        details: event.error?.details,
      });
    this.#lastEventAt = this.#lastBytesAt;
    this.#fold.accept(event);
    if (this.#fold.isComplete) this.#end('completed');
  }

  text(text: string): void {
    if (text && !this.isDone) this.#listener.text(text);
  }

  thinking(text: string): void {
    if (text && !this.isDone) this.#listener.thinking(text);
  }

  toolInput(call: ToolUse, json: string): void {
    this.#listener.toolInput(call, json);
  }

  opened(block: Block): void {
    const fold = this.#fold;
    const index = this.#offered;
    const isLeading = index === this.#calls - 1;
    this.#firstTokenAt ??= now();
    if (block.type === 'tool_use') this.#legalise(block);
    // A refusal may have cut short the call before a `fallback` block, and the server keeps no thread after one.
    if (block.type === 'fallback') {
      this.#offered = -1;
      fold.isEdited = true;
    }
    const call = this.#offered < 0 ? undefined : fold.callAt(fold.length - 1);
    if (call) this.#offered = isLeading && this.#listener.leadingCall(call, index) ? index + 1 : -1;
  }

  /** Gives a call an id and a name that the API will take back. */
  #legalise(call: ToolUse): void {
    const { id, name } = call;
    this.#calls++;
    call.id = this.#listener.uniqueId(String(id ?? '').replaceAll(/[^\w-]/g, '_') || 'toolu');
    if (typeof name !== 'string' || name === '' || name.length > 200) call.name = 'unnamed_tool';
    if (call.id !== id || call.name !== name) this.#fold.isEdited = true;
  }

  #end(outcome: LlmCallRecord['outcome'], error?: unknown): void {
    if (this.isDone) return;
    const fold = this.#fold;
    const { message, badInputs } = fold;
    const report: LlmCallReport = {
      call: this.record(outcome, error),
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
      const whole = isWhole ? { messageId: message.id, reply: report.blocks } : undefined;
      this.#writer.thread?.answered(this.#sent, this.#ask.history, whole);
    }
    this.dispose();
    this.#listener.ended(report, error);
  }

  #failure(error: unknown): LlmCallReport['failure'] {
    const failure = failureOf(error, {
      maxDelayMs: this.#ask.maxDelayMs,
      refreshesTokens: Boolean(this.#client.credentials),
      secrets: secretsOf(this.#client, this.#sentHeaders),
      request: { ...this.#writer.prefix, messages: this.#ask.history.slice(0, this.#ask.messageCount) },
      thread: this.#sent?.thread?.type,
    });
    if (failure.kind === 'resend' && failure.error.status !== 401) this.#writer.thread?.forget();
    this.#writer.thread?.refused(failure.error.code);
    return failure;
  }
}

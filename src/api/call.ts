import type { Middleware } from '@anthropic-ai/sdk';
import type { Block, ToolUse } from '../history/message.ts';
import type { LlmCallRecord } from '../ledger/result.ts';
import { messageOf } from '../thrown.ts';
import { after, now } from '../timer.ts';
import { admissible } from './admit.ts';
import { broken, nameOf } from './checked.ts';
import { type Client, type SendOptions, send } from './client.ts';
import { cancel, drain } from './drain.ts';
import { failureOf, StreamError } from './failure.ts';
import { type FoldListener, ReplyFold } from './fold.ts';
import { secretsOf } from './redact.ts';
import type { LlmCallInput, LlmCallReport } from './report.ts';
import type { RequestBody, RequestWriter, Source } from './request.ts';
import { EventReader } from './sse.ts';

/** What to ask the model, and how long to wait. */
export interface Ask extends LlmCallInput {
  exchangeId: string;
  source: Source;
  stallTimeoutMs: number;
  /** The longest wait before a retry, so that an error can say when the API asks for more. */
  maxDelayMs: number;
}

/** The caller's side of a model call. Only `whenAllowed` and `around` can be called before the constructor returns. */
export interface CallListener extends FoldListener {
  /** The request is sent once the promise resolves. A rejection fails the call. */
  whenAllowed(request: RequestBody, shortened: RequestBody): Promise<unknown>;
  /** Must call `run`, which sends the request, and return what it returns. */
  around<T>(run: () => T, request: RequestBody): T;
  /** The response's headers have come. */
  opened(): void;
  /** Called once, and last, unless the call was disposed of first. `cause` is what was thrown, if it failed. */
  ended(report: LlmCallReport, cause: unknown): void;
}

/** One HTTP request to the model. It reports what happened, and decides nothing. */
export class ModelCall implements FoldListener {
  readonly #client: Client;
  readonly #writer: RequestWriter;
  readonly #ask: Ask;
  readonly #listener: CallListener;
  readonly #fold = new ReplyFold(this);
  readonly #events = new EventReader(this.#fold);
  readonly #controller = new AbortController();
  #isDone = false;
  #sent: RequestBody | undefined;
  #sentHeaders: Headers | undefined;
  #reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  #requestId: string | null = null;
  #startedAt = now();
  #firstTokenAt: number | undefined;
  #lastBytesAt = 0;
  #lastEventAt = 0;
  #stopWatching: (() => void) | undefined;

  constructor(client: Client, writer: RequestWriter, ask: Ask, listener: CallListener) {
    this.#client = client;
    this.#writer = writer;
    this.#ask = ask;
    this.#listener = listener;
    this.#request().catch((error: unknown) => this.#fail(error));
  }

  /** Stops the request, and reports the text and usage so far. */
  cancel(): void {
    this.#end('aborted');
  }

  /** Stops the request, and reports nothing. */
  dispose(): void {
    if (this.#isDone) return;
    this.#isDone = true;
    this.#events.stop();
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
    const fold = this.#fold;
    const { usage, raw } = fold.meter;
    const firstTokenAt = this.#firstTokenAt ?? (fold.hasContent ? this.#lastBytesAt : undefined);
    const { llmCallId, exchangeId, purpose, model } = this.#ask;
    const record: LlmCallRecord = {
      llmCallId,
      exchangeId,
      purpose,
      model: fold.model ?? model,
      outcome,
      stopReason: fold.stopReason ?? null,
      usage,
      requestId: this.#requestId ?? nameOf(Object(error).requestID) ?? null,
      timeToFirstTokenMs: firstTokenAt === undefined ? null : Math.round(firstTokenAt - this.#startedAt),
      durationMs: Math.round(now() - this.#startedAt),
    };
    if (raw) record.rawUsage = raw;
    return record;
  }

  async #request(): Promise<void> {
    const client = this.#client;
    const writer = this.#writer;
    const { source } = this.#ask;
    const request = writer.write(this.#ask, source);
    const body = writer.shorten(request, source.messages);
    await this.#listener.whenAllowed(request, body);
    if (this.#isDone) return;
    this.#sent = body;
    this.#startedAt = this.#lastEventAt = now();
    this.#watch(this.#startedAt);
    const options: SendOptions = { signal: this.#controller.signal, maxRetries: 0, middleware: [] };
    // A token that comes from a function or a provider is known only by the header that carries it.
    if (client.apiKey === null && client.authToken === null) options.middleware.push(this.#noteHeaders.bind(this));
    const { headers, body: stream } = await this.#listener.around(
      () => send(client, body, writer.bodies, options),
      request,
    );
    this.#requestId = headers.get('request-id');
    const reader = stream?.getReader();
    if (!reader) throw broken('was empty.');
    if (this.#isDone) return cancel(reader);
    this.#reader = reader;
    this.#lastBytesAt = now();
    this.#listener.opened();
    const events = this.#events;
    try {
      while (!events.isOver) {
        const { done, value } = await reader.read();
        if (done) break;
        this.#lastBytesAt = now();
        if (events.feed(value)) this.#lastEventAt = this.#lastBytesAt;
        if (this.#fold.hasContent) this.#firstTokenAt ??= this.#lastBytesAt;
      }
      if (!this.#isDone && !this.#fold.isComplete) events.end(headers.get('content-type'));
    } catch (cause) {
      throw cause instanceof StreamError ? cause : broken(`broke off: ${messageOf(cause)}`, { cause });
    }
    this.#end('completed');
  }

  #noteHeaders(...[request, next]: Parameters<Middleware>): ReturnType<Middleware> {
    this.#sentHeaders = request.headers;
    return next(request);
  }

  /** The SDK times the wait for headers. Once they have come, we read the body, so we enforce its idle timeout. */
  #watch(time: number): void {
    const idleMs = this.#client.streamIdleTimeout || Number.POSITIVE_INFINITY;
    const lastBytesAt = this.#reader ? this.#lastBytesAt : time;
    const deadline = Math.min(this.#lastEventAt + this.#ask.stallTimeoutMs, lastBytesAt + idleMs);
    if (deadline > time) this.#stopWatching = after(deadline - time, () => this.#watch(Math.max(deadline, now())));
    else {
      const waited = Math.round(time - this.#lastEventAt);
      this.#fail(new StreamError('stalled', `The stream stalled: no event came for ${waited} ms.`));
    }
  }

  text(text: string): void {
    if (!this.#isDone) this.#listener.text(text);
  }

  thinking(text: string): void {
    if (!this.#isDone) this.#listener.thinking(text);
  }

  toolInput(call: ToolUse, json: string): void {
    this.#listener.toolInput(call, json);
  }

  closed(block: Block): void {
    if (!this.#isDone) this.#listener.closed(block);
  }

  uniqueId(id: string): string {
    return this.#listener.uniqueId(id);
  }

  leadingCall(call: ToolUse, index: number): boolean {
    return !this.#isDone && this.#listener.leadingCall(call, index);
  }

  /** A reply that has its stop reason is whole and paid for, so it is kept if the response then ends, breaks or stalls. */
  #fail(error: unknown): void {
    const isCut = error instanceof StreamError && (error.code === 'broken_stream' || error.code === 'stalled');
    let cause = error;
    try {
      if (isCut && this.#fold.hasStopped) this.#fold.complete();
    } catch (unfinished) {
      cause = unfinished;
    }
    if (this.#fold.isComplete) this.#end('completed');
    else this.#end('failed', cause);
  }

  #end(outcome: LlmCallRecord['outcome'], error?: unknown): void {
    if (this.#isDone) return;
    const fold = this.#fold;
    const writer = this.#writer;
    const blocks = admissible(fold.blocks(), writer.serverCalls);
    const report: LlmCallReport = {
      call: this.record(outcome, error),
      blocks,
      briefing: writer.briefing.length > 0 ? writer.briefing : undefined,
      contextTokens: fold.meter.contextTokens,
      container: fold.container,
      stopDetails: fold.stopDetails,
      badInputs: fold.badInputs(),
      failure: outcome === 'failed' ? this.#failure(error) : undefined,
      endedAt: Date.now(),
      jitter: Math.random(),
    };
    if (writer.thread && this.#sent && fold.hasBegun) {
      const { model, messageCount } = this.#ask;
      const position = messageCount + writer.briefing.length;
      const messageId = outcome === 'completed' && fold.isAsWritten(blocks) && fold.id;
      writer.thread.answered(this.#sent, messageId ? { messageId, model, position, reply: blocks } : undefined);
    }
    this.dispose();
    this.#listener.ended(report, error);
  }

  #failure(error: unknown): LlmCallReport['failure'] {
    const failure = failureOf(error, {
      maxDelayMs: this.#ask.maxDelayMs,
      refreshesTokens: Boolean(this.#client.credentials),
      secrets: secretsOf(this.#client, this.#sentHeaders),
      request: { ...this.#writer.prefix, messages: this.#ask.source.messages.slice(0, this.#ask.messageCount) },
      thread: this.#sent?.thread?.type,
    });
    if (failure.kind === 'resend' && failure.error.status !== 401) this.#writer.thread?.forget();
    this.#writer.thread?.refused(failure.error.code);
    return failure;
  }
}

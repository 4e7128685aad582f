import { isObject, messageOf } from '../../history/json.ts';
import { errorResponse } from './api-error.ts';
import { OpenTurns } from './open-turns.ts';
import { composeReply, type Reply, replayEvents } from './reply.ts';
import { findFieldProblem, findHistoryProblem } from './request-rules.ts';
import { type FakeRequest, type Script, type ScriptedError, takeStep } from './script.ts';
import type { ModelInput } from './signatures.ts';
import { Threads } from './threads.ts';
import { eventStream, type FakeApiOptions, wait } from './wire.ts';

const MAX_BODY_BYTES = 32_000_000;

/** `POST /v1/messages`: judges a request, then answers it with the script's next step. */
export class Endpoint {
  readonly requests: FakeRequest[] = [];
  readonly refusals: string[] = [];
  readonly #script: Script;
  readonly #options: FakeApiOptions;
  readonly #threads = new Threads();
  readonly #openTurns = new OpenTurns();
  #received = 0;
  #taken = 0;

  constructor(script: Script, options: FakeApiOptions) {
    this.#script = script;
    this.#options = options;
  }

  async handle(http: Request, signal: AbortSignal): Promise<Response> {
    signal.throwIfAborted();
    const id = `req_fake_${++this.#received}`;
    const refuse = (message: string, status = 400): Response => {
      this.refusals.push(message);
      return errorResponse({ status, message }, id);
    };
    const { pathname } = new URL(http.url);
    if (http.method !== 'POST' || !pathname.endsWith('/v1/messages')) {
      return refuse(`The fake API serves POST /v1/messages alone, not ${http.method} ${pathname}`, 404);
    }
    const bytes = await http.arrayBuffer();
    if (bytes.byteLength > MAX_BODY_BYTES) return refuse('The request is larger than 32 MB', 413);
    const request = parseRequest(new TextDecoder().decode(bytes), http.headers);
    if (!request) return refuse('The request body is not a JSON object');
    this.requests.push(request);

    const fieldProblem = findFieldProblem(request);
    if (fieldProblem) return refuse(fieldProblem);
    const input = this.#threads.resolve(request);
    // A lost thread is no fault of the client's, so it is no refusal.
    if ('status' in input) return errorResponse(input, id);
    Object.defineProperty(request, 'history', { value: input.history });
    const problem = findHistoryProblem(request, input) ?? this.#openTurns.findProblem(request);
    return problem ? refuse(problem) : this.#answer(request, input, id, signal);
  }

  async #answer(request: FakeRequest, input: ModelInput, id: string, signal: AbortSignal): Promise<Response> {
    const release = this.#threads.claim(request);
    const outcome = await this.#perform(request, input, signal).catch((error: unknown) => {
      release();
      throw error;
    });
    if ('status' in outcome) {
      release();
      if (outcome.errorCode === 'thread_not_found') this.#threads.expire(request);
      return errorResponse(outcome, id);
    }
    const { events, message } = outcome;
    let isComplete = false;
    const onComplete = (): void => {
      if (!message) return;
      isComplete = true;
      this.#openTurns.remember(message);
      this.#threads.complete(request, input, message);
    };
    const body = eventStream(events, { signal, onComplete, onEnd: release }, this.#options);
    if (request.stream) {
      return new Response(body, { headers: { 'content-type': 'text/event-stream; charset=utf-8', 'request-id': id } });
    }
    await body.pipeTo(new WritableStream());
    if (isComplete) return Response.json(message, { headers: { 'request-id': id } });
    return errorResponse({ status: 500, message: 'The scripted reply broke off' }, id);
  }

  /** Takes the next step as far as the response's headers. */
  async #perform(request: FakeRequest, input: ModelInput, signal: AbortSignal): Promise<Reply | ScriptedError> {
    const index = this.#taken++;
    const scriptError = (error: unknown): ScriptedError & { before?: never } => ({
      status: 501,
      headers: { 'x-should-retry': 'false' },
      message: `The fake API's script failed at step ${index}: ${messageOf(error)}`,
    });
    const choice = takeStep(this.#script, request, index).catch(scriptError);
    await wait({ pass: () => choice }, signal);
    const step = await choice;
    if (step.before) await wait(step.before, signal);
    signal.throwIfAborted();
    if ('status' in step) return step;
    if ('fault' in step) {
      if (step.fault === 'empty') return { events: [] };
      throw new TypeError('fetch failed', { cause: new Error('Scripted connection failure') });
    }
    try {
      if ('events' in step) return await replayEvents(step);
      return composeReply(step, request, input, { id: `msg_fake_${index + 1}`, byWord: !!this.#options.deltaMs });
    } catch (error) {
      return scriptError(error);
    }
  }
}

function parseRequest(json: string, headers: Headers): FakeRequest | undefined {
  let body: unknown;
  try {
    body = JSON.parse(json);
  } catch {
    return undefined;
  }
  if (!isObject(body)) return undefined;
  return Object.defineProperties(body as object, {
    headers: { value: Object.fromEntries(headers) },
    history: { value: body.messages, configurable: true },
  }) as FakeRequest;
}

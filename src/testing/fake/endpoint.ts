import { isObject } from '../../json/is-object.ts';
import { messageOf } from '../../thrown.ts';
import { errorResponse } from './api-error.ts';
import { namesThatAre } from './offer.ts';
import { PastReplies } from './past-replies.ts';
import { PromptCache } from './prompt-cache.ts';
import { guidanceIn } from './rendering.ts';
import { composeReply, type Reply, replayEvents } from './reply.ts';
import { judge } from './rules/index.ts';
import { findMalformed } from './rules/shape.ts';
import { type FakeRequest, type Script, type ScriptedError, type ScriptedReply, takeStep } from './script.ts';
import { type ModelInput, Submission } from './submission.ts';
import { Threads } from './threads.ts';
import { eventStream, type StreamOptions, wait } from './wire.ts';

/** What `fakeApi` takes after the script. */
export interface FakeApiOptions extends StreamOptions {
  /** The most tokens that a request may hold, at about four characters each. By default the model's own limit. */
  contextWindow?: number;
  /** Reports the tokens of each request and reply, and what a prompt cache would read and write. */
  countTokens?: boolean;
}

/** A lost thread is no fault of the client's, so it is no refusal. */
const LOST_THREAD = /^thread_(not_found|already_continued|continue_in_flight)$/;

/** `POST /v1/messages`: judges a request, then answers it with the script's next step. */
export class Endpoint {
  readonly requests: FakeRequest[] = [];
  readonly refusals: string[] = [];
  readonly #script: Script;
  readonly #options: FakeApiOptions;
  readonly #threads = new Threads();
  readonly #past = new PastReplies();
  readonly #cache = new PromptCache();
  #received = 0;
  #taken = 0;

  constructor(script: Script, options: FakeApiOptions) {
    this.#script = script;
    this.#options = options;
  }

  async handle(http: Request, signal: AbortSignal): Promise<Response> {
    signal.throwIfAborted();
    const id = `req_fake_${++this.#received}`;
    const refuse = (problem: string | ScriptedError): Response => {
      const error = typeof problem === 'string' ? { status: 400, message: problem } : problem;
      if (!LOST_THREAD.test(error.errorCode ?? '')) this.refusals.push(String(error.message));
      return errorResponse(error, id);
    };
    const { pathname } = new URL(http.url);
    if (http.method !== 'POST' || !pathname.endsWith('/v1/messages')) {
      return refuse({
        status: 404,
        message: `The fake API serves POST /v1/messages alone, not ${http.method} ${pathname}`,
      });
    }
    const bytes = await http.arrayBuffer();
    const request = parseRequest(new TextDecoder().decode(bytes), http.headers);
    if (!request) return refuse('The request body is not a JSON object');
    this.requests.push(request);

    const malformed = findMalformed(request);
    if (malformed) return refuse(malformed);
    const input = this.#threads.resolve(request);
    if ('status' in input) return refuse(input);
    describe(request, input);
    const submission = new Submission(request, input, bytes.byteLength, this.#options.contextWindow);
    const verdict = judge(submission, this.#past);
    if (!verdict) return this.#answer(submission, this.#perform(submission, signal), id, signal);
    if (typeof verdict === 'string' || 'status' in verdict) return refuse(verdict);
    this.refusals.push('The history still holds a turn that was refused');
    return this.#answer(submission, Promise.resolve(this.#compose(verdict, submission, `msg_${id}`)), id, signal);
  }

  async #answer(
    submission: Submission,
    pending: Promise<Reply | ScriptedError>,
    id: string,
    signal: AbortSignal,
  ): Promise<Response> {
    const { request, input } = submission;
    const release = this.#threads.claim(request);
    const outcome = await pending.catch((error: unknown) => {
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
      this.#past.remember(submission, message);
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
  async #perform(submission: Submission, signal: AbortSignal): Promise<Reply | ScriptedError> {
    const index = this.#taken++;
    const scriptError = (error: unknown): ScriptedError & { before?: never } => ({
      status: 501,
      headers: { 'x-should-retry': 'false' },
      message: `The fake API's script failed at step ${index}: ${messageOf(error)}`,
    });
    const choice = takeStep(this.#script, submission.request, index).catch(scriptError);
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
      return this.#compose(step, submission, `msg_fake_${index + 1}`);
    } catch (error) {
      return scriptError(error);
    }
  }

  #compose(step: ScriptedReply, submission: Submission, id: string): Reply {
    return composeReply(step, submission, {
      id,
      byWord: !!this.#options.deltaMs,
      container: this.#past.containerFor(submission.request),
      inputUsage: this.#options.countTokens ? this.#cache.bill(submission) : undefined,
    });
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
  const request = Object.defineProperty(body as object, 'headers', {
    value: Object.fromEntries(headers),
  }) as FakeRequest;
  describe(request, { system: request.system, tools: request.tools, history: request.messages });
  return request;
}

/** Gives a request the fields that say what the model reads. They are worked out only if a test asks. */
function describe(request: FakeRequest, input: ModelInput): void {
  Object.defineProperties(request, {
    history: { value: input.history, configurable: true },
    offered: { get: () => namesThatAre('offered', input), configurable: true },
    deferred: { get: () => namesThatAre('deferred', input), configurable: true },
    guidance: { get: () => guidanceIn(input.history), configurable: true },
  });
}

import { DefaultChatTransport, type UIMessage, type UIMessageChunk } from 'ai';

/** What `chatTransport` takes. */
export interface TransportOptions {
  /** The route that passes a POST's body to `chatResponse`. It is `/api/chat` by default. */
  api?: string;
  /** To add headers or credentials. */
  fetch?: typeof fetch;
  /** Called when the server stops answering, and when it is back. */
  onConnection?: (isConnected: boolean) => void;
  /** The pause before another try, and between two looks at a call that waits for somebody else. It is 1,000 by default. */
  intervalMs?: number;
}

export type Chunks = ReadableStream<UIMessageChunk>;
export type Post = { body: object; headers?: HeadersInit; abortSignal?: AbortSignal };

/** Requests to the route, each tried again while the server is away. It extends the AI SDK's transport for its parser of a response. */
export class RouteClient extends DefaultChatTransport<UIMessage> {
  readonly #options: TransportOptions;
  #isConnected = true;

  constructor(options: TransportOptions) {
    super({ api: options.api });
    this.#options = options;
  }

  /** Gives nothing if the server has nothing to tell. */
  async open(post: Post, tries = Number.POSITIVE_INFINITY): Promise<Chunks | null> {
    let response = await this.#post(post);
    for (let tried = 1; !response; tried++) {
      if (tried === tries) throw new Error('The server cannot be reached.');
      await this.pause(post.abortSignal);
      response = await this.#post(post);
    }
    if (response.ok) return response.status === 204 ? null : this.processResponseStream(response.body as never);
    // Only a refusal is written for the user. Anything else may be a page of HTML, or a stack trace.
    const isRefusal = response.status < 500 && response.headers.get('content-type')?.startsWith('text/plain');
    throw new Error(isRefusal ? await response.text() : `The server could not answer (status ${response.status}).`);
  }

  async pause(signal: AbortSignal | undefined): Promise<void> {
    await new Promise((resolve) => setTimeout(resolve, this.#options.intervalMs ?? 1000));
    signal?.throwIfAborted();
  }

  async #post({ body, headers: given, abortSignal: signal }: Post): Promise<Response | undefined> {
    const { fetch: send = fetch, onConnection } = this.#options;
    const headers = new Headers(given);
    headers.set('content-type', 'application/json');
    const response = await send(this.api, { method: 'POST', headers, body: JSON.stringify(body), signal }).catch(
      (error: unknown) => (error instanceof TypeError ? undefined : Promise.reject(error)),
    );
    const isConnected = response !== undefined && ![502, 503, 504].includes(response.status);
    if (isConnected !== this.#isConnected) onConnection?.(isConnected);
    this.#isConnected = isConnected;
    return isConnected ? response : undefined;
  }
}

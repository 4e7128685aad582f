import { setTimeout as sleep } from 'node:timers/promises';
import { REPLY_HEADERS, type Reply } from './replies.ts';
import type { Script } from './workload.ts';

const nativeFetch = globalThis.fetch;
const LARGEST_REQUEST = 32 * 1024 * 1024;

/** The Messages API as a `fetch` that plays a script, in process or from the server on `port`. It parses nothing. */
export class Endpoint {
  requests = 0;
  readonly #script: Script;
  readonly #port: number | undefined;
  readonly #socket = Buffer.allocUnsafeSlow(LARGEST_REQUEST);
  #lastBody: string | Uint8Array = '';

  constructor(script: Script, port: number | undefined) {
    this.#script = script;
    this.#port = port;
  }

  readonly fetch: typeof fetch = async (_url, { body, headers, signal } = {}) => {
    if (typeof body !== 'string' && !(body instanceof Uint8Array))
      throw new TypeError('The benchmark takes a request body as a string or as bytes.');
    const request = this.requests++;
    this.#lastBody = body;
    if (this.#port)
      return nativeFetch(`http://127.0.0.1:${this.#port}/${request}`, { method: 'POST', body, headers, signal });
    // A socket would copy the body, so a string that was joined lazily must not come free.
    if (typeof body === 'string') this.#socket.write(body);
    else this.#socket.set(body);
    return new Response(play(this.#script.replyTo(request)), { headers: REPLY_HEADERS });
  };

  get lastBody(): string {
    return typeof this.#lastBody === 'string' ? this.#lastBody : new TextDecoder().decode(this.#lastBody);
  }
}

function play(reply: Reply): ReadableStream<Uint8Array> {
  let position = 0;
  const pull = (controller: ReadableStreamDefaultController<Uint8Array>): void | Promise<void> => {
    const chunk = reply[position++];
    if (typeof chunk === 'number') return sleep(chunk).then(() => pull(controller));
    return chunk ? controller.enqueue(chunk) : controller.close();
  };
  return new ReadableStream({ pull }, { highWaterMark: 0 });
}

import Anthropic, { type ClientOptions } from '@anthropic-ai/sdk';
import { type Check, checkFields, count, flag } from '../../fields.ts';
import { Endpoint, type FakeApiOptions } from './endpoint.ts';
import { serveOnLoopback } from './loopback.ts';
import type { FakeRequest, Script } from './script.ts';

/** A scripted Messages endpoint. */
export interface FakeApi {
  /** A real SDK client with a dummy key, whose requests never leave the process. */
  client: Anthropic;
  /** The endpoint as a `fetch`, for a client of your own. */
  fetch: typeof fetch;
  /** Every request whose body could be read, in order, refused or not. */
  requests: FakeRequest[];
  /** Why each refused request was refused. A correct client leaves this empty. */
  refusals: string[];
  /** Serves the same script over HTTP on 127.0.0.1. Needs Node. */
  listen(): Promise<FakeServer>;
}

/** A fake API on a loopback port. */
export interface FakeServer {
  /** The `baseURL` for a client in any process. */
  url: string;
  client: Anthropic;
  /** Stops the server, and breaks the responses that are still open. */
  close(): Promise<void>;
}

const FIELDS: Record<keyof FakeApiOptions, Check> = {
  chunking: (value) =>
    value === 'event' || Number.isInteger(Object(value).seed) ? undefined : "'event', or { seed } with a whole number",
  deltaMs: (value) => (typeof value === 'number' && value >= 0 ? undefined : 'a number, 0 or more'),
  contextWindow: count(1),
  countTokens: flag,
};

/**
 * A Messages API that answers from a script, streams real server-sent events, and gives a 400 to a request that breaks
 * one of the real API's rules.
 *
 * @example
 * const api = fakeApi([{ status: 529 }, [{ tool: 'read', input: { path: 'a.ts' } }], 'It prints a greeting.']);
 * await createAgent({ client: api.client, model: 'claude-sonnet-5-6', tools: [read] }).run('What does a.ts do?');
 */
export function fakeApi(script: Script, options: FakeApiOptions = {}): FakeApi {
  if (typeof script !== 'function' && !Array.isArray(script)) {
    throw new TypeError("fakeApi takes an array of steps or a function, such as fakeApi(['Hello'])");
  }
  checkFields('fakeApi', options, FIELDS);
  const endpoint = new Endpoint(script, options);
  const fakeFetch: typeof fetch = async (input, init) => {
    // A Request follows its caller's signal only until it is garbage collected, so the original is passed beside it.
    const request = new Request(input, { ...init, signal: null });
    return endpoint.handle(request, init?.signal ?? (input instanceof Request ? input : request).signal);
  };
  return {
    client: new SealedClient({ baseURL: 'http://fake-api.invalid', fetch: fakeFetch }),
    fetch: fakeFetch,
    requests: endpoint.requests,
    refusals: endpoint.refusals,
    async listen() {
      const server = await serveOnLoopback(fakeFetch);
      return { ...server, client: new SealedClient({ baseURL: server.url }) };
    },
  };
}

/** A client that takes no key, address or header from the environment or a profile. */
export class SealedClient extends Anthropic {
  constructor(options: ClientOptions) {
    super({ apiKey: 'fake-key', webhookKey: null, logLevel: 'warn', dangerouslyAllowBrowser: true, ...options });
    // No option stops the SDK from merging ANTHROPIC_CUSTOM_HEADERS, which may hold a real key, into these.
    (this as unknown as { _options: ClientOptions })._options.defaultHeaders = options.defaultHeaders;
  }
}

import type Anthropic from '@anthropic-ai/sdk';
import type { Middleware } from '@anthropic-ai/sdk';
import type { MessageCreateParamsStreaming } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type { BodyCache } from './body.ts';

/** What the loop needs of a client. Anthropic's own has it, and so do those for Bedrock and Vertex. */
export interface Client {
  beta: {
    messages: {
      create(
        body: MessageCreateParamsStreaming,
        options: Anthropic.RequestOptions,
      ): { asResponse(): Promise<Response> };
    };
  };
  streamIdleTimeout?: number | null;
  apiKey?: unknown;
  authToken?: unknown;
  credentials?: unknown;
  middleware?: readonly unknown[];
}

/** Whether requests go to Anthropic's own API, the only one that has threads. The SDK's tool runner reads this flag too. */
export function isFirstParty(client: Client): boolean {
  return (client as { _supportsMessageThreads?: boolean })._supportsMessageThreads !== false;
}

/** Bedrock's older API, which refuses a top-level `cache_control`. Its newer client names this field differently. */
export function isLegacyBedrock(client: Client): boolean {
  return 'awsSecretKey' in client;
}

/** Whether a request's body goes straight to the global `fetch`: no middleware, `fetch` option or trace reads it. */
function isUnobserved(client: Client): boolean {
  const { fetch, openTelemetry } = client as { fetch?: unknown } & Partial<Pick<Anthropic, 'openTelemetry'>>;
  return (
    client.middleware?.length === 0 &&
    isFirstParty(client) &&
    fetch === globalThis.fetch &&
    openTelemetry?.traces.contentMode !== 'content'
  );
}

export type SendOptions = Anthropic.RequestOptions & { middleware: Middleware[] };

/** Sends one attempt at a request. The SDK adds the credentials, and throws on an HTTP error. */
export function send(
  client: Client,
  request: MessageCreateParamsStreaming,
  bodies: BodyCache,
  options: SendOptions,
): Promise<Response> {
  const { messages } = client.beta;
  const body = isUnobserved(client) ? bodies.encode(request) : undefined;
  if (!body) return messages.create(request, options).asResponse();
  // The SDK still gets the small fields, from which it makes its headers and its span.
  const outline = { ...request, system: undefined, tools: undefined, messages: [] };
  options.middleware.push(withBody(body));
  return messages.create(outline, options).asResponse();
}

/**
 * It runs once, since nothing retries above it, and then lets go of the bytes. The SDK's middleware context outlives
 * the young heap, and would keep every body until a full collection.
 */
function withBody(bytes: Uint8Array<ArrayBuffer> | undefined): Middleware {
  return (request, next) => {
    const body = bytes;
    bytes = undefined;
    return next({ ...request, body });
  };
}

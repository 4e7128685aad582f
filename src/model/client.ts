import type Anthropic from '@anthropic-ai/sdk';
import type { MessageCreateParamsStreaming } from '@anthropic-ai/sdk/resources/beta/messages/messages';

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

/** Whether a request's body goes straight to the platform's `fetch`, past no middleware or `fetch` of the host's. */
export function isUnobserved(client: Client): boolean {
  return (
    client.middleware?.length === 0 &&
    isFirstParty(client) &&
    (client as { fetch?: unknown }).fetch === globalThis.fetch
  );
}

import type { Exchange } from '../../index.ts';
import type { Disclosure } from '../options.ts';
import type { Chunk } from './chunks.ts';
import { toUIMessageStream } from './message-stream.ts';

const HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-cache, no-transform',
  'x-accel-buffering': 'no',
  'x-vercel-ai-ui-message-stream': 'v1',
};

/** Proxies and load balancers close a response that is silent for 30 to 60 seconds, as one that awaits approval is. */
const KEEP_ALIVE_MS = 15_000;
const COMMENT = ':\n\n';

/**
 * `toUIMessageStream` as the HTTP response that `useChat` reads. It is never silent for more than 15 seconds.
 *
 * @example
 * return toUIMessageResponse(agent.start(promptOf(await request.json()), { conversationId }));
 */
export function toUIMessageResponse<Output>(exchange: Exchange<Output>, disclosure?: Disclosure): Response {
  return responseOf(toUIMessageStream(exchange, disclosure));
}

export function responseOf(chunks: ReadableStream<Chunk>): Response {
  return new Response(serverSentEvents(chunks).pipeThrough(new TextEncoderStream()), { headers: HEADERS });
}

function serverSentEvents(chunks: ReadableStream<Chunk>): ReadableStream<string> {
  const reader = chunks.getReader();
  return new ReadableStream({
    // Servers hold the headers back until the first byte, and useChat cannot know that its prompt has arrived.
    start: (controller) => controller.enqueue(COMMENT),
    async pull(controller) {
      const keepAlive = setInterval(() => controller.desiredSize === 1 && controller.enqueue(COMMENT), KEEP_ALIVE_MS);
      const { done, value } = await reader.read().finally(() => clearInterval(keepAlive));
      controller.enqueue(`data: ${done ? '[DONE]' : JSON.stringify(value)}\n\n`);
      if (done) controller.close();
    },
    cancel: (reason) => reader.cancel(reason),
  });
}

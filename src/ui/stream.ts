import type { FinishReason } from 'ai';
import { createView, type Exchange, type ExchangeResult, type StopReason } from '../index.ts';
import { type Chunk, chunksBetween } from './chunks.ts';
import { type Disclosure, type Part, partsOf } from './parts.ts';

const HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-cache, no-transform',
  'x-accel-buffering': 'no',
  'x-vercel-ai-ui-message-stream': 'v1',
};

const FINISH_REASONS: Partial<Record<StopReason, FinishReason>> = {
  end_turn: 'stop',
  max_tokens: 'length',
  context_overflow: 'length',
  refusal: 'content-filter',
};

/**
 * An Exchange as the chunks of one assistant message. The stream always tells the Exchange from its beginning, so it
 * can be made at any time and any number of times. Cancelling it does not abort the Exchange.
 */
export function toUIMessageStream<Output>(
  exchange: Exchange<Output>,
  disclosure: Disclosure = {},
): ReadableStream<Chunk> {
  if (!Object(exchange).actor) {
    throw new TypeError('A UI message stream is made from what agent.start() or agent.resume() returns, not run().');
  }
  const view = createView(exchange.actor);
  let sent = new Map<string, Part>();
  let isStarted = false;
  let stopWaiting: (() => void) | undefined;

  /** Reading the view only when the reader asks means that a slow one gets longer deltas, and nothing piles up. */
  function catchUp(): { chunks: Chunk[]; isOver: boolean } {
    const { exchangeId, transcript, result } = view.getSnapshot();
    const current = new Map(
      transcript.flatMap((entry) => (entry.exchangeId === exchangeId ? partsOf(entry, disclosure) : [])),
    );
    const chunks = chunksBetween(sent, current);
    sent = current;
    if (exchangeId !== null && !isStarted && (chunks.length > 0 || (result && !result.error))) {
      isStarted = true;
      chunks.unshift({ type: 'start', messageId: exchangeId, messageMetadata: { exchangeId } }, { type: 'start-step' });
    }
    if (result && isStarted) chunks.push({ type: 'finish-step' });
    if (result) chunks.push(lastChunk(result, disclosure));
    return { chunks, isOver: result !== null };
  }

  return new ReadableStream<Chunk>({
    async pull(controller) {
      let next = catchUp();
      while (next.chunks.length === 0) {
        await new Promise<void>((resolve) => {
          stopWaiting = view.subscribe(resolve);
        });
        stopWaiting?.();
        next = catchUp();
      }
      for (const chunk of next.chunks) controller.enqueue(chunk);
      if (next.isOver) controller.close();
    },
    cancel: () => stopWaiting?.(),
  });
}

/**
 * `toUIMessageStream` as the HTTP response that `useChat` reads.
 *
 * @example
 * return toUIMessageResponse(agent.start(promptOf(await request.json()), { conversationId }));
 */
export function toUIMessageResponse<Output>(exchange: Exchange<Output>, disclosure?: Disclosure): Response {
  const events = new TransformStream<Chunk, string>({
    // Servers hold the headers back until the first byte, and useChat cannot know that its prompt has arrived.
    start: (controller) => controller.enqueue(':\n\n'),
    transform: (chunk, controller) => controller.enqueue(`data: ${JSON.stringify(chunk)}\n\n`),
    flush: (controller) => controller.enqueue('data: [DONE]\n\n'),
  });
  const body = toUIMessageStream(exchange, disclosure).pipeThrough(events).pipeThrough(new TextEncoderStream());
  return new Response(body, { headers: HEADERS });
}

function lastChunk({ exchangeId, stopReason, error }: ExchangeResult, { errors }: Disclosure): Chunk {
  if (error) return { type: 'error', errorText: errors === true ? error.message : 'The agent could not answer.' };
  return {
    type: 'finish',
    finishReason: FINISH_REASONS[stopReason] ?? 'other',
    messageMetadata: { exchangeId, stopReason },
  };
}

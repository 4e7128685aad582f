import type { FinishReason } from 'ai';
import { createView, type Exchange, type ExchangeResult, type StopReason } from '../index.ts';
import { type Chunk, chunksBetween, knowsReset } from './chunks.ts';
import { type Disclosure, type Part, partsOf } from './parts.ts';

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
  let canReset = false;
  let stopWaiting: (() => void) | undefined;

  /** Reading the view only when the reader asks means that a slow one gets longer deltas, and nothing piles up. */
  function catchUp(): { chunks: Chunk[]; isOver: boolean } {
    const { exchangeId, transcript, result } = view.getSnapshot();
    const current = new Map(
      transcript.flatMap((entry) => (entry.exchangeId === exchangeId ? partsOf(entry, disclosure) : [])),
    );
    const chunks = chunksBetween(sent, current, canReset);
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
    async start() {
      canReset = await knowsReset();
    },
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

function lastChunk({ exchangeId, stopReason, error }: ExchangeResult, { errors }: Disclosure): Chunk {
  if (error) return { type: 'error', errorText: errors === true ? error.message : 'The agent could not answer.' };
  return {
    type: 'finish',
    finishReason: FINISH_REASONS[stopReason] ?? 'other',
    messageMetadata: { exchangeId, stopReason },
  };
}

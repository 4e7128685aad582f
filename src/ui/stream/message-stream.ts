import type { FinishReason } from 'ai';
import { checkFields } from '../../fields.ts';
import type { Exchange, StopReason } from '../../index.ts';
import { partsOf } from '../messages/parts.ts';
import { DISCLOSURE_FIELDS, type Disclosure } from '../options.ts';
import { BrowserCopy } from './browser-copy.ts';
import { type Chunk, RESET_STEP, supportsRemovingParts } from './chunks.ts';
import { liveSource, type TranscriptSource } from './transcript-source.ts';

const FINISH_REASONS: Partial<Record<StopReason, FinishReason>> = {
  end_turn: 'stop',
  max_tokens: 'length',
  context_overflow: 'length',
  refusal: 'content-filter',
  error: 'error',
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
  checkFields('toUIMessageStream', disclosure, DISCLOSURE_FIELDS);
  return streamOf(liveSource(exchange as Exchange), disclosure);
}

/** With `browserCopy`, the stream adds to a message that the browser has. Otherwise it begins a step, which holds the whole message. */
export function streamOf(
  source: TranscriptSource,
  disclosure: Disclosure,
  browserCopy?: BrowserCopy,
): ReadableStream<Chunk> {
  const copy = browserCopy ?? new BrowserCopy();
  let isStarted = false;
  let canRemoveParts = false;
  let stopWaiting: (() => void) | undefined;

  function opening(exchangeId: string): Chunk[] {
    if (browserCopy)
      return [{ type: 'start', messageId: exchangeId, messageMetadata: { exchangeId, stopReason: null } }];
    const start = { type: 'start', messageId: exchangeId, messageMetadata: { exchangeId } } as const;
    // A page that reconnects may have kept the parts that it had.
    return [start, ...(canRemoveParts ? [RESET_STEP] : []), { type: 'start-step' }];
  }

  /** Reading the source only when the reader asks means that a slow one gets longer deltas, and nothing piles up. */
  function catchUp(): { chunks: Chunk[]; isOver: boolean } {
    const shown = source.read();
    const { exchangeId, stopReason, error } = shown;
    const isOver = stopReason !== undefined;
    const chunks = copy.update(partsOf(shown, disclosure), canRemoveParts, isOver);
    // An Exchange that the store refused has no entries, and gets no message.
    if (!isStarted && (chunks.length > 0 || (isOver && (!error || shown.entries.length > 0)))) {
      isStarted = true;
      chunks.unshift(...opening(exchangeId));
    }
    if (!isOver) return { chunks, isOver };
    const messageMetadata = { exchangeId, stopReason };
    if (isStarted) chunks.push({ type: 'finish-step' });
    if (isStarted && error) chunks.push({ type: 'message-metadata', messageMetadata });
    chunks.push(
      error
        ? { type: 'error', errorText: disclosure.errors === true ? error.message : 'The agent could not answer.' }
        : { type: 'finish', finishReason: FINISH_REASONS[stopReason] ?? 'other', messageMetadata },
    );
    return { chunks, isOver };
  }

  return new ReadableStream<Chunk>({
    async start() {
      canRemoveParts = await supportsRemovingParts();
    },
    async pull(controller) {
      let next = catchUp();
      while (next.chunks.length === 0) {
        await new Promise<void>((resolve) => {
          stopWaiting = source.subscribe(resolve);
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

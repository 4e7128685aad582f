import type { MessageCreateParamsStreaming as RequestBody } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { type Block, blocksOf, type Message, startsWith } from '../history/message.ts';
import { THREADS_BETA, withBeta } from './betas.ts';

/** The server no longer has the thread as we left it, or cannot thread this request. Either way, send everything. */
export const THREAD_ERRORS = [
  'thread_not_found',
  'thread_already_continued',
  'thread_continue_in_flight',
  'thread_fingerprint_mismatch',
  'thread_unsupported_request',
];

interface Held {
  messageId: string;
  model: string;
  sent: Message[];
  reply: Block[];
}

/** Tracks how much of a history the server holds, so that a request carries only the rest. */
export class Thread {
  #held: Held | undefined;
  /** The thread stands in for a lost one, and has not been continued yet. */
  #isReplacement = false;
  #isUnsupported = false;

  /** The request to send for `body`. */
  shorten(body: RequestBody, history: Message[]): RequestBody {
    if (this.#isUnsupported) return body;
    const betas = withBeta(body.betas, THREADS_BETA);
    const held = this.#held;
    if (!held || body.compaction || body.model !== held.model || !isIntact(held, history)) {
      return { ...body, betas, thread: { type: 'create' } };
    }
    const thread = { type: 'continue' as const, previous_message_id: held.messageId };
    return {
      ...body,
      betas,
      thread,
      system: undefined,
      tools: undefined,
      messages: body.messages.slice(held.sent.length + 1),
    };
  }

  /** Notes that the server began a reply to `sent`. It holds that reply only if we have it whole and unchanged. */
  answered(sent: RequestBody, history: Message[], whole: { messageId: string; reply: Block[] } | undefined): void {
    if (sent.thread?.type === 'continue') this.#isReplacement = false;
    this.#held = whole && { ...whole, model: sent.model, sent: history };
  }

  /** Makes the next request carry the whole history. */
  forget(): void {
    this.#held = undefined;
  }

  /** A server that loses two threads in a row cannot keep this conversation, and each try would cost a request. */
  refused(code: string): void {
    if (!THREAD_ERRORS.includes(code)) return;
    const isLost = code === 'thread_not_found';
    this.#isUnsupported = code === 'thread_unsupported_request' || (isLost && this.#isReplacement);
    this.#isReplacement = isLost;
    this.#held = undefined;
  }
}

/** The server holds the history as it was, so anything that we have trimmed, mended or summarised starts a new thread. */
function isIntact({ sent, reply }: Held, history: Message[]): boolean {
  const kept = startsWith(history, sent) ? blocksOf(history[sent.length]?.content) : [];
  return kept.length > 0 && kept.length === reply.length && kept.every((block, index) => block === reply[index]);
}

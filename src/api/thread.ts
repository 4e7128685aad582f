import type { MessageCreateParamsStreaming as RequestBody } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { type Block, blocksOf, type Message } from '../history/message.ts';
import { THREADS_BETA, withBeta } from './betas.ts';

/** The server no longer has the thread as we left it, or cannot thread this request. Either way, send everything. */
export const THREAD_ERRORS = [
  'thread_not_found',
  'thread_already_continued',
  'thread_continue_in_flight',
  'thread_fingerprint_mismatch',
  'thread_unsupported_request',
];

/** A reply that the server holds, and the number of messages before it. */
export interface Held {
  messageId: string;
  model: string;
  position: number;
  reply: Block[];
}

/** Tracks how much of a history the server holds, so that a request carries only the rest. */
export class Thread {
  #held: Held | undefined;
  /** A thread keeps its top-level cache mark, which gives way whenever the host marks the last message itself. */
  #mark: RequestBody['cache_control'];
  /** The thread stands in for a lost one, and has not been continued yet. */
  #isReplacement = false;
  #isUnsupported = false;

  /** The request to send for `body`, whose messages are `history` with our cache marks. */
  shorten(body: RequestBody, history: Message[]): RequestBody {
    if (this.#isUnsupported) return body;
    const betas = withBeta(body.betas, THREADS_BETA);
    const held = this.#held;
    if (!held || body.model !== held.model || body.cache_control !== this.#mark || !isKept(held, history))
      return { ...body, betas, thread: { type: 'create' } };
    return {
      ...body,
      betas,
      thread: { type: 'continue', previous_message_id: held.messageId },
      system: undefined,
      tools: undefined,
      messages: body.messages.slice(held.position + 1),
    };
  }

  /** Notes that the server began a reply to `sent`. It holds that reply only if we have it whole and unchanged. */
  answered({ thread, cache_control }: RequestBody, held: Held | undefined): void {
    if (thread?.type === 'continue') this.#isReplacement = false;
    if (!thread) return;
    this.#held = held;
    this.#mark = cache_control;
  }

  /** Makes the next request carry the whole history, as it must once that has been trimmed, mended or summarised. */
  forget(): void {
    this.#held = undefined;
  }

  /** A server that loses two threads in a row cannot keep this conversation, and each try would cost a request. */
  refused(code: string): void {
    if (!THREAD_ERRORS.includes(code)) return;
    const isLost = code === 'thread_not_found';
    this.#isUnsupported = code === 'thread_unsupported_request' || (isLost && this.#isReplacement);
    this.#isReplacement = isLost;
    this.forget();
  }
}

function isKept({ position, reply }: Held, history: Message[]): boolean {
  const kept = blocksOf(history[position]?.content);
  // A later reply came outside the thread, as one with a `tool_choice` of its own does.
  const isLatest = history.findLastIndex(({ role }) => role === 'assistant') === position;
  return (
    isLatest && kept.length > 0 && kept.length === reply.length && kept.every((block, index) => block === reply[index])
  );
}

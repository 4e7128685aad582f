import type { MessageCreateParamsStreaming as RequestBody } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { type Block, blocksOf, type Message } from '../history/message.ts';

const THREADS_BETA = 'message-threads-2026-08-12';

/** Tracks how much of a history the server holds, so that a request carries only the rest. */
export class Thread {
  #held: { messageId: string; sent: number; lastSent: Message | undefined; reply: Block[] } | undefined;
  #isUnsupported = false;

  /** The request to send for `body`. Whatever becomes of it, the thread is lost until `keep` is called. */
  shorten(body: RequestBody, history: Message[]): RequestBody {
    const held = this.#held;
    this.#held = undefined;
    if (this.#isUnsupported) return body;
    const betas = body.betas?.includes(THREADS_BETA) ? body.betas : [...(body.betas ?? []), THREADS_BETA];
    const reply = held && history[held.sent - 1] === held.lastSent ? blocksOf(history[held.sent]?.content) : [];
    // The server holds the reply as it wrote it, so one that we trimmed, mended or summarised starts a new thread.
    const isIntact =
      held?.reply.length === reply.length &&
      reply.length > 0 &&
      reply.every((block, index) => block === held.reply[index]);
    if (!isIntact || body.compaction) return { ...body, betas, thread: { type: 'create' } };
    const thread = { type: 'continue' as const, previous_message_id: held.messageId };
    return {
      ...body,
      betas,
      thread,
      system: undefined,
      tools: undefined,
      messages: body.messages.slice(held.sent + 1),
    };
  }

  /** Notes a reply to all of `history` that the server now holds. */
  keep(messageId: string, history: Message[], reply: Block[]): void {
    this.#held = { messageId, sent: history.length, lastSent: history.at(-1), reply };
  }

  giveUp(): void {
    this.#isUnsupported = true;
  }
}

import type { ChatTransport, UIMessage, UIMessageChunk } from 'ai';
import { checkFields, count, func, name } from '../../fields.ts';
import { newId } from '../../new-id.ts';
import { reconnectingStream } from './reconnecting-stream.ts';
import { type Chunks, type Post, RouteClient, type TransportOptions } from './route-client.ts';

/** A transport for `useChat`. */
export interface ExchangeTransport extends ChatTransport<UIMessage> {
  /** Aborts the Exchange of the chat that last used this transport, and its stream then ends as `aborted`. `useChat`'s own `stop()` only hangs up. */
  stop(): Promise<void>;
  /**
   * Says that the page shows these messages, which it loaded by itself. The server refuses an edit or a regeneration that
   * would drop a message which the transport has neither carried nor been told of.
   */
  markSeen(messages: readonly UIMessage[]): void;
}

const FIELDS = { api: name, fetch: func, onConnection: func, intervalMs: count(1) };

/** How often a message is tried before the page is told that it is unsent. An answer is waited for without end. */
const TRIES = 15;

/**
 * A transport for `useChat` that suits `chatResponse`. It sends only the message that the server reads, and tries again
 * through a restart or a proxy's 502, which never doubles anything. Its stream outlives a lost connection, and stays open
 * while a call waits for somebody other than the user.
 *
 * @example
 * const transport = chatTransport({ api: '/api/chat' });
 * transport.markSeen(history);
 * const chat = useChat({ messages: history, transport, resume: true, sendAutomaticallyWhen: hasAnswers });
 */
export function chatTransport(options: TransportOptions = {}): ExchangeTransport {
  checkFields('chatTransport', options, FIELDS);
  const route = new RouteClient(options);
  let arrival: Promise<unknown> | undefined;
  /** The route may find the conversation or the user in a request's `id`, `body` or `headers`, so a stop repeats them. */
  let latest: Post = { body: {} };
  /** `useChat` cuts off the later messages before it sends an edit, so only this can say that the page had them. */
  const seen = new Set<string>();

  function markSeen(messages: readonly UIMessage[]): void {
    if (!Array.isArray(messages)) throw new TypeError("markSeen takes an array of useChat's messages.");
    for (const { id } of messages) seen.add(id);
  }

  function follow(first: Chunks, post: Post, continued?: UIMessage): Chunks {
    const markStart = new TransformStream<UIMessageChunk, UIMessageChunk>({
      transform(chunk, controller) {
        if (chunk.type === 'start' && chunk.messageId) seen.add(chunk.messageId);
        controller.enqueue(chunk);
      },
    });
    return reconnectingStream(route, first, post, continued).pipeThrough(markStart);
  }

  return {
    markSeen,
    async sendMessages({ chatId: id, messages, messageId, trigger, body, ...rest }) {
      latest = { headers: rest.headers, body: { ...body, id } };
      const answered = messages.find((each) => each.id === messageId && each.role === 'assistant');
      const sent = answered ? [answered] : messages.slice(-1);
      const isReplacing = trigger === 'regenerate-message' || (messageId !== undefined && !answered);
      if (isReplacing && sent.some((each) => !seen.has(each.id)))
        throw new Error(
          'chatTransport: pass the messages that the page loads to `transport.markSeen`, so that they can be edited.',
        );
      markSeen(messages);
      const own = {
        id,
        trigger,
        messageId,
        requestId: newId(),
        messages: sent,
        seen: isReplacing ? [...seen] : undefined,
      };
      const sending = route.open({ ...rest, body: { ...body, ...own } }, TRIES);
      arrival = sending.catch(() => {});
      return follow((await sending) as Chunks, { ...rest, body: { ...body, id } }, answered);
    },
    async reconnectToStream({ chatId: id, body, ...rest }) {
      latest = { headers: rest.headers, body: { ...body, id } };
      const first = await route.open({ ...rest, body: { ...body, id, trigger: 'resume' } });
      return first && follow(first, { ...rest, body: { ...body, id } });
    },
    async stop() {
      // A stop that overtook its message would find nothing to abort.
      await arrival;
      await route.open({ ...latest, body: { ...latest.body, trigger: 'stop' } }, TRIES);
    },
  };
}

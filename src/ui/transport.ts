import type { ChatTransport, UIMessage } from 'ai';
import { checkFields, count, func, name } from '../fields.ts';
import { newId } from '../new-id.ts';
import { type Chunks, Line, type Post, type TransportOptions } from './line.ts';
import { unbroken } from './unbroken.ts';

/** A transport for `useChat`. */
export interface ExchangeTransport extends ChatTransport<UIMessage> {
  /** Aborts the Exchange of the chat that last used this transport, and its stream then ends as `aborted`. `useChat`'s own `stop()` only hangs up. */
  stop(): Promise<void>;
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
 * const { messages, sendMessage } = useChat({ transport, resume: true, sendAutomaticallyWhen: hasAnswers });
 */
export function chatTransport(options: TransportOptions = {}): ExchangeTransport {
  checkFields('chatTransport', options, FIELDS);
  const line = new Line(options);
  let arrival: Promise<unknown> | undefined;
  /** The route may find the conversation or the user in a request's `id`, `body` or `headers`, so a stop repeats them. */
  let latest: Post = { body: {} };
  return {
    async sendMessages({ chatId: id, messages, messageId, trigger, body, ...rest }) {
      latest = { headers: rest.headers, body: { ...body, id } };
      const answered = messages.find((each) => each.id === messageId && each.role === 'assistant');
      const own = { id, trigger, messageId, requestId: newId(), messages: answered ? [answered] : messages.slice(-1) };
      const sending = line.open({ ...rest, body: { ...body, ...own } }, TRIES);
      arrival = sending.catch(() => {});
      return unbroken(line, (await sending) as Chunks, { ...rest, body: { ...body, id } }, answered);
    },
    async reconnectToStream({ chatId: id, body, ...rest }) {
      latest = { headers: rest.headers, body: { ...body, id } };
      const first = await line.open({ ...rest, body: { ...body, id, trigger: 'resume' } });
      return first && unbroken(line, first, { ...rest, body: { ...body, id } });
    },
    async stop() {
      // A stop that overtook its message would find nothing to abort.
      await arrival;
      await line.open({ ...latest, body: { ...latest.body, trigger: 'stop' } }, TRIES);
    },
  };
}

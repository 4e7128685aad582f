import type { ChatTransport, UIMessage } from 'ai';
import { checkFields, count, func, name } from '../fields.ts';
import { newId } from '../new-id.ts';
import { type Chunks, Line, type TransportOptions } from './line.ts';
import { unbroken } from './unbroken.ts';

/** A transport for `useChat`. */
export interface ExchangeTransport extends ChatTransport<UIMessage> {
  /** Aborts the Exchange, and its stream then ends as `aborted`. `useChat`'s own `stop()` only hangs up. */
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
  return {
    async sendMessages({ chatId: id, messages, messageId, trigger, body, ...rest }) {
      const answered = messages.find((each) => each.id === messageId && each.role === 'assistant');
      const own = { id, trigger, messageId, requestId: newId(), messages: answered ? [answered] : messages.slice(-1) };
      const sending = line.open({ ...rest, body: { ...body, ...own } }, TRIES);
      arrival = sending.catch(() => {});
      return unbroken(line, (await sending) as Chunks, { ...rest, body: { ...body, id } }, answered);
    },
    async reconnectToStream({ chatId: id, body, ...rest }) {
      const first = await line.open({ ...rest, body: { ...body, id, trigger: 'resume' } });
      return first && unbroken(line, first, { ...rest, body: { ...body, id } });
    },
    async stop() {
      // A stop that overtook its message would find nothing to abort.
      await arrival;
      await line.open({ body: { trigger: 'stop' } }, TRIES);
    },
  };
}

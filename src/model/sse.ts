import { createParser } from 'eventsource-parser';
import { messageOf } from '../history/json.ts';
import { StreamError } from './failure.ts';

/** How long a server gets to end a response after its last event, so that the connection can be used again. */
const LINGER_MS = 1000;

export interface SseSink {
  /** Bytes have come, if only a ping's. */
  onBytes(): void;
  onData(data: string): void;
  readonly isDone: boolean;
}

/** Feeds `sink` until it is done. Throws if the response ends or breaks first. */
export async function readEvents(reader: ReadableStreamDefaultReader<Uint8Array>, sink: SseSink): Promise<void> {
  const decoder = new TextDecoder();
  const parser = createParser({ onEvent: ({ data }) => sink.isDone || sink.onData(data) });
  try {
    while (!sink.isDone) {
      const { done, value } = await reader.read();
      if (done) throw new StreamError('broken_stream', 'The response ended before the reply was complete.');
      sink.onBytes();
      parser.feed(decoder.decode(value, { stream: true }));
    }
  } catch (cause) {
    throw cause instanceof StreamError
      ? cause
      : new StreamError('broken_stream', `The response broke off: ${messageOf(cause)}`, { cause });
  }
}

/** Lets a finished response run out. Cancelling it at once would close its connection. */
export function drain(reader: ReadableStreamDefaultReader<Uint8Array>): void {
  const timer = setTimeout(cancel, LINGER_MS, reader);
  timer.unref?.();
  reader.read().then(
    ({ done }) => {
      clearTimeout(timer);
      if (!done) cancel(reader);
    },
    () => clearTimeout(timer),
  );
}

export function cancel(reader: ReadableStreamDefaultReader<Uint8Array>): void {
  reader.cancel().catch(() => {});
}

/** How long a server gets to end a response after its last event, so that the connection can be used again. */
const LINGER_MS = 1000;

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

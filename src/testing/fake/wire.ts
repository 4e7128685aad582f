import type { Reply } from './reply.ts';
import { type Hold, isInterruption } from './script.ts';

/** How a stream reaches the client. */
export interface StreamOptions {
  /** One chunk per event by default. With a seed, random cuts that also fall inside UTF-8 characters. */
  chunking?: 'event' | { seed: number };
  /** Streams text word by word, and waits this long before each delta. For demos. */
  deltaMs?: number;
}

/** The server's side of one response. */
export interface Delivery {
  signal: AbortSignal;
  /** Called just before `message_stop` leaves. */
  onComplete(): void;
  /** Called when the response is over, however it ended. */
  onEnd(): void;
}

const MAX_CHUNK_BYTES = 48;
const encoder = new TextEncoder();

/** Waits out a hold. Rejects as soon as the signal aborts, and leaves no timer behind. */
export async function wait(hold: Hold | { pass(): Promise<unknown> }, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  let timer: ReturnType<typeof setTimeout> | undefined;
  let abort = (): void => {};
  await new Promise<void>((resolve, reject) => {
    abort = () => reject(signal.reason);
    signal.addEventListener('abort', abort);
    if ('pass' in hold) hold.pass().then(() => resolve(), reject);
    else if ('pause' in hold) timer = setTimeout(resolve, hold.pause);
  }).finally(() => {
    clearTimeout(timer);
    signal.removeEventListener('abort', abort);
  });
}

/** A reply as server-sent events. Nothing is made ahead of the reader, so a gate is reached when the reader is there. */
export function eventStream(
  events: Reply['events'],
  { signal, onComplete, onEnd }: Delivery,
  { chunking = 'event', deltaMs }: StreamOptions,
): ReadableStream<Uint8Array> {
  const over = new AbortController();
  const bursts = play(events, over.signal, onComplete, deltaMs);
  const chunks = chunking === 'event' ? chunkByEvent(bursts) : chunkAtRandom(bursts, chunking.seed);
  let abort = (): void => {};
  const end = (): void => {
    signal.removeEventListener('abort', abort);
    over.abort();
    onEnd();
  };
  return new ReadableStream(
    {
      start(controller) {
        abort = () => {
          controller.error(signal.reason);
          end();
        };
        if (signal.aborted) abort();
        else signal.addEventListener('abort', abort);
      },
      async pull(controller) {
        try {
          const next = await chunks.next();
          if (!next.done) return controller.enqueue(next.value);
          controller.close();
        } catch (error) {
          controller.error(error);
        }
        end();
      },
      cancel: end,
    },
    { highWaterMark: 0 },
  );
}

/** Yields each run of events that nothing interrupts. */
async function* play(
  events: Reply['events'],
  signal: AbortSignal,
  onComplete: () => void,
  deltaMs: number | undefined,
): AsyncGenerator<string[]> {
  const burst: string[] = [];
  for (const event of events) {
    if (!isInterruption(event)) {
      if (event.type === 'message_stop') {
        yield burst.splice(0);
        onComplete();
      } else if (deltaMs && event.type === 'content_block_delta') {
        yield burst.splice(0);
        await wait({ pause: deltaMs }, signal);
      }
      burst.push(frame(event));
      continue;
    }
    yield burst.splice(0);
    if (!('fault' in event)) await wait(event, signal);
    else if (event.fault === 'stall') {
      while (true) {
        await wait(event.pingMs === undefined ? event : { pause: event.pingMs }, signal);
        yield [frame({ type: 'ping' })];
      }
    } else if (event.fault === 'error') {
      const { type = 'overloaded_error', message = `Scripted ${type}` } = event;
      return yield [frame({ type: 'error', error: { type, message } })];
    } else if (event.fault === 'cut') return;
    else throw new TypeError('terminated', { cause: new Error('Scripted disconnect') });
  }
  yield burst;
}

function frame<Event extends { type: string }>(event: Event): string {
  return `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
}

async function* chunkByEvent(bursts: AsyncIterable<string[]>): AsyncGenerator<Uint8Array> {
  for await (const burst of bursts) for (const text of burst) yield encoder.encode(text);
}

async function* chunkAtRandom(bursts: AsyncIterable<string[]>, seed: number): AsyncGenerator<Uint8Array> {
  let state = seed;
  for await (const burst of bursts) {
    const bytes = encoder.encode(burst.join(''));
    for (let start = 0; start < bytes.length; ) {
      state = Math.imul(state, 1664525) + 1013904223;
      const end = start + 1 + ((state >>> 16) % MAX_CHUNK_BYTES);
      yield bytes.slice(start, end);
      start = end;
    }
  }
}

import { createParser, type EventSourceMessage, type EventSourceParser } from 'eventsource-parser';
import { isObject } from '../json/is-object.ts';
import { broken, excerpt, nameOf } from './checked.ts';
import { StreamError } from './failure.ts';
import type { ReplyFold } from './fold.ts';

const MEGABYTE = 2 ** 20;
/** No request may be larger, so a block of this size could not be sent back. */
const MAX_EVENT_MB = 32;
/** 128,000 tokens come to about 20 MB when each has an event of its own. */
const MAX_RESPONSE_MB = 128;

/**
 * A delta as the API writes it, which nearly every event is. Matching it takes a fraction of the time of parsing it.
 * Only a short piece is taken as it stands: V8 would make a longer one a view that keeps the whole chunk alive.
 */
const PLAIN_DELTA =
  /event: content_block_delta\ndata: \{"type":"content_block_delta","index":(\d+),"delta":\{"type":"(?:text_delta","(text)|thinking_delta","(thinking)|input_json_delta","partial_json)":(?:"([ !#-[\]-\uffff]{0,12})"|("(?:[ !#-[\]-\uffff]|\\.){0,2000}"))\} *\} *\n\n/y;

const OPTIONS = { ignoreBOM: true };
const sharedDecoder = new TextDecoder('utf-8', OPTIONS);

/** Reads the bytes of a response into a fold: server-sent events, or else one whole message. */
export class EventReader {
  readonly #fold: ReplyFold;
  readonly #parser: EventSourceParser = createParser({ onEvent: (event) => this.#take(event) });
  /** Holds part of a character between chunks. It is slow, so it is used only next to a chunk that may end in one. */
  #decoder: InstanceType<typeof TextDecoder> | undefined;
  #isSplit = false;
  #isBetweenEvents = false;
  #bytes = 0;
  #bytesAtEvent = 0;
  /** All the text, until it has proved to be a stream of the API's events. */
  #head = '';
  #hasProgressed = false;
  #isOver = false;

  constructor(fold: ReplyFold) {
    this.#fold = fold;
  }

  /** Returns whether the chunk held an event other than a ping. */
  feed(chunk: Uint8Array): boolean {
    if (chunk.length === 0) return false;
    this.#bytes += chunk.length;
    if (this.#bytes > MAX_RESPONSE_MB * MEGABYTE) throw tooLarge('The response', MAX_RESPONSE_MB);
    let text = this.#decode(chunk);
    if (!this.#fold.hasBegun) {
      if (!this.#head) text = text.replace(/^\uFEFF/, '');
      this.#head += text;
    }
    this.#hasProgressed = false;
    for (let at = 0; at < text.length && !this.isOver; ) at = this.#takeDelta(text, at) || this.#parseEvent(text, at);
    this.#checkEvent(this.#bytes - this.#bytesAtEvent);
    if (this.#fold.hasBegun) this.#head = '';
    return this.#hasProgressed;
  }

  /** Whether the server has said that nothing more will come. */
  get isOver(): boolean {
    return this.#isOver || this.#fold.isComplete;
  }

  /** Takes no more events, even from the chunk in hand. */
  stop(): void {
    this.#isOver = true;
  }

  /** Reads what is left when the response ends. Throws, saying what came, unless `message_stop` or its like did. */
  end(contentType: string | null): void {
    const fold = this.#fold;
    this.#parser.feed('\n\n');
    if (fold.isComplete) return;
    if (fold.hasBegun) throw broken('ended before the reply was complete.');
    const text = this.#head.trim();
    if (!text) throw broken('was empty.');
    const whole = parse(text);
    if (whole?.error) throw errorIn(whole, text);
    if (whole?.content && whole.stop_reason) {
      fold.accept('message_start', { message: whole });
      fold.complete();
      return;
    }
    const what = `was not a reply of the Messages API, but ${contentType ?? 'this'}: ${excerpt(text)}`;
    // A stream may have been cut before its first event. A page or a document would only come again.
    if (/^(:|event|data)/.test(text)) throw broken(what);
    throw new StreamError('unexpected_response', `The response ${what}\nCheck the client's baseURL, and any proxy.`);
  }

  #decode(chunk: Uint8Array): string {
    const wasSplit = this.#isSplit;
    this.#isSplit = (chunk[chunk.length - 1] as number) > 0x7f;
    if (!wasSplit && !this.#isSplit) return sharedDecoder.decode(chunk);
    this.#decoder ??= new TextDecoder('utf-8', OPTIONS);
    return this.#decoder.decode(chunk, { stream: true });
  }

  /** Returns where the delta ends, or 0 if no plain one begins at `at`. */
  #takeDelta(text: string, at: number): number {
    PLAIN_DELTA.lastIndex = at;
    const plain = this.#isBetweenEvents && PLAIN_DELTA.exec(text);
    if (!plain) return 0;
    this.#bytesAtEvent = this.#bytes;
    this.#hasProgressed = true;
    const kind = plain[2] ? 'text' : plain[3] ? 'thinking' : 'partial_json';
    this.#fold.append(Number(plain[1]), kind, plain[4] ?? JSON.parse(plain[5] as string));
    return at + plain[0].length;
  }

  /** Hands the parser all up to the next empty line, and returns where that ends. */
  #parseEvent(text: string, at: number): number {
    const blank = text.indexOf('\n\n', at);
    const end = blank < 0 ? text.length : blank + 2;
    this.#isBetweenEvents = blank >= 0;
    this.#parser.feed(text.slice(at, end));
    return end;
  }

  #take({ event: name, data }: EventSourceMessage): void {
    if (this.isOver) return;
    this.#bytesAtEvent = this.#bytes;
    this.#checkEvent(data.length);
    const event = parse(data);
    const type = event?.type ?? name;
    if (type === 'error' || (event?.error && !event.type)) throw errorIn(event, data);
    if (data.trim() === '[DONE]') this.stop();
    else if (type === 'ping' || !data.trim()) return;
    else if (event || type === 'message_stop') this.#fold.accept(type, event ?? {});
    else throw broken(`held an event that is not a JSON object: ${excerpt(data)}`);
    this.#hasProgressed = true;
  }

  #checkEvent(size: number): void {
    if (size > MAX_EVENT_MB * MEGABYTE) throw tooLarge('One event of the response', MAX_EVENT_MB);
  }
}

function parse(json: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(json);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

function errorIn(event: Record<string, unknown> | undefined, json: string): StreamError {
  const { type, message, details } = Object(event?.error) as Record<string, unknown>;
  return new StreamError(nameOf(type) ?? 'api_error', typeof message === 'string' ? message : json, { details });
}

function tooLarge(what: string, megabytes: number): StreamError {
  return new StreamError(
    'response_too_large',
    `${what} passed the limit of ${megabytes} MB, far above any real reply. Check the client's baseURL, and any proxy.`,
  );
}

import type { MessageCreateParamsStreaming as RequestBody } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type { Message } from '../history/message.ts';

/** Below these, keeping the bytes and the SDK's middleware chain cost more than they save. */
const MIN_MESSAGES = 5;
const MIN_BYTES = 16_384;

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** Encodes each message of a growing history once, where the SDK would do all of them for every request. */
export class BodyCache {
  #messages: readonly Message[] = [];
  /** Where each of those messages ends in the bytes. The other fields follow, and are written anew each time. */
  readonly #ends: number[] = [];
  #bytes: Uint8Array<ArrayBuffer> | undefined;

  /** The request as JSON in bytes that nothing else holds, unless it is too short to gain from that. */
  encode(request: RequestBody): Uint8Array<ArrayBuffer> | undefined {
    if (request.messages.length < MIN_MESSAGES) return undefined;
    // These three travel as headers.
    const { messages, betas: _, user_profile_id: __, workspace_id: ___, ...fields } = request;
    const known = this.#messages;
    let index = 0;
    while (index < messages.length && messages[index] === known[index]) index++;
    let end = index > 0 ? (this.#ends[index - 1] as number) : 0;
    for (; index < messages.length; index++) {
      end = this.#write((index > 0 ? ',' : '{"messages":[') + JSON.stringify(messages[index]), end);
      this.#ends[index] = end;
    }
    this.#messages = messages;
    if (end < MIN_BYTES) return undefined;
    end = this.#write(`],${JSON.stringify(fields).slice(1)}`, end);
    const body = (this.#bytes as Uint8Array<ArrayBuffer>).slice(0, end);
    return Object.defineProperty(body, 'toString', { value: asText });
  }

  /** Returns where the text ends. */
  #write(text: string, at: number): number {
    if (this.#bytes) {
      const { read, written } = encoder.encodeInto(text, this.#bytes.subarray(at));
      if (read === text.length) return at + written;
    }
    const larger = new Uint8Array(2 * Math.max(this.#bytes?.length ?? 0, at + text.length));
    if (this.#bytes) larger.set(this.#bytes.subarray(0, at));
    this.#bytes = larger;
    return this.#write(text, at);
  }
}

/** A wrapper around the global `fetch` may expect the SDK's string, and call `JSON.parse(init.body)`. */
function asText(this: Uint8Array): string {
  return decoder.decode(this);
}

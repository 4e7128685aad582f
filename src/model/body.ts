import type Anthropic from '@anthropic-ai/sdk';
import type { MessageCreateParamsStreaming as RequestBody } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { type Message, startsWith } from '../history/message.ts';
import { type Client, isUnobserved } from './client.ts';

/** Below these, keeping the bytes and the SDK's middleware chain cost more than they save. */
const MIN_MESSAGES = 12;
const MIN_BYTES = 32_768;

const encoder = new TextEncoder();

/** Encodes each message of a growing history once, where the SDK would do all of them for every request. */
export class BodyCache {
  #messages: readonly Message[] = [];
  /** The body as far as its last message. The other fields follow, and are written anew each time. */
  #bytes: Uint8Array<ArrayBuffer> | undefined;
  #length = 0;

  /** The request options that send `request` this way, if that is worth it and nothing expects the SDK's own form. */
  optionsFor(client: Client, request: RequestBody): Anthropic.RequestOptions | undefined {
    if (request.messages.length < MIN_MESSAGES || !isUnobserved(client)) return undefined;
    // These three travel as headers.
    const { messages, betas: _, user_profile_id: __, workspace_id: ___, ...fields } = request;
    const known = startsWith(messages, this.#messages) ? this.#messages.length : 0;
    if (known < messages.length) {
      const added = JSON.stringify(messages.slice(known)).slice(1, -1);
      this.#length = known > 0 ? this.#write(`,${added}`, this.#length) : this.#write(`{"messages":[${added}`, 0);
    }
    this.#messages = messages;
    if (this.#length < MIN_BYTES) return undefined;
    const end = this.#write(`],${JSON.stringify(fields).slice(1)}`, this.#length);
    // `fetch` copies its body when it is called, so the next request may write over this one's end.
    const body = this.#bytes?.subarray(0, end);
    // The SDK still gets the other fields as an object, since its tracing reads them.
    return { body: { ...fields, messages: [] }, middleware: [(sent, next) => next({ ...sent, body })] };
  }

  /** Returns where the text ends. */
  #write(text: string, at: number): number {
    const encoded = encoder.encode(text);
    const end = at + encoded.length;
    if (!this.#bytes || end > this.#bytes.length) {
      const larger = new Uint8Array(Math.ceil(end * 1.5));
      if (this.#bytes) larger.set(this.#bytes.subarray(0, at));
      this.#bytes = larger;
    }
    this.#bytes.set(encoded, at);
    return end;
  }
}

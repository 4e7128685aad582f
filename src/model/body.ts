import type Anthropic from '@anthropic-ai/sdk';
import type { MessageCreateParamsStreaming as RequestBody } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { type Message, startsWith } from '../history/message.ts';
import { type Client, isFirstParty } from './client.ts';

/** Below this, the SDK's middleware chain costs more than it saves. */
const MIN_MESSAGES = 12;

/** Serialises each message of a growing history once, where the SDK would do all of them for every request. */
export class BodyCache {
  #messages: readonly Message[] = [];
  #json = '';

  /** The request options that send `request` this way, or none if something else may want to read its messages. */
  optionsFor(client: Client, request: RequestBody): Anthropic.RequestOptions | undefined {
    if (request.messages.length < MIN_MESSAGES || client.middleware?.length !== 0 || !isFirstParty(client))
      return undefined;
    // These three travel as headers.
    const { messages, betas: _, user_profile_id: __, workspace_id: ___, ...fields } = request;
    const known = startsWith(messages, this.#messages) ? this.#messages.length : 0;
    if (known === 0) this.#json = '';
    if (known < messages.length)
      this.#json += (known > 0 ? ',' : '') + JSON.stringify(messages.slice(known)).slice(1, -1);
    this.#messages = messages;
    const body = `${JSON.stringify(fields).slice(0, -1)},"messages":[${this.#json}]}`;
    // The SDK still gets the other fields as an object, since its tracing reads them.
    return { body: { ...fields, messages: [] }, middleware: [(sent, next) => next({ ...sent, body })] };
  }
}

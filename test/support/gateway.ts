import { createAgent } from 'turnchart';
import { fakeApi } from 'turnchart/testing';
import { expect, onTestFinished } from 'vitest';
import { MODEL } from './agent.ts';

export const begin = (fields = {}) => ({
  type: 'message_start',
  message: { id: 'msg_1', model: MODEL, content: [], usage: { input_tokens: 7, output_tokens: 1 }, ...fields },
});
export const start = (index, content_block) => ({ type: 'content_block_start', index, content_block });
export const delta = (index, fields) => ({ type: 'content_block_delta', index, delta: fields });
export const stop = (index) => ({ type: 'content_block_stop', index });
export const reason = (stop_reason, usage = { output_tokens: 3 }) => ({
  type: 'message_delta',
  delta: { stop_reason },
  usage,
});
export const end = { type: 'message_stop' };

export const startText = (index) => start(index, { type: 'text', text: '' });
export const words = (index, text) => delta(index, { type: 'text_delta', text });
export const startCall = (index, id = 'call_1') => start(index, { type: 'tool_use', id, name: 'a', input: {} });
export const json = (index, partial_json) => delta(index, { type: 'input_json_delta', partial_json });

/** Events in the API's framing. A string goes as it is. */
export const sse = (events) =>
  events
    .map((event) => (typeof event === 'string' ? event : `event: ${event?.type}\ndata: ${JSON.stringify(event)}\n\n`))
    .join('');

/** A 200 whose body is these chunks, each read only when the client asks for it. */
export function chunked(chunks, type = 'text/event-stream') {
  const encode = async function* () {
    for await (const chunk of chunks) yield typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
  };
  return new Response(ReadableStream.from(encode()), { headers: { 'content-type': type } });
}

/**
 * An agent behind a gateway that answers the first request itself, with events, a body or a Response. The fake API
 * answers the others, and the test fails if it has to refuse one.
 */
export function behindGateway(first, options = {}) {
  const api = fakeApi(() => 'From the API.');
  onTestFinished(() => expect(api.refusals).toEqual([]));
  let isFirst = true;
  const fetch = async (url, init) => {
    if (!isFirst) return api.fetch(url, init);
    isFirst = false;
    return first instanceof Response ? first : chunked([typeof first === 'string' ? first : sse(first)]);
  };
  const client = api.client.withOptions({ fetch });
  return { api, agent: createAgent({ client, model: MODEL, retry: { baseDelayMs: 0 }, ...options }) };
}

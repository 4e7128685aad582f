import { createAgent, memoryStore } from 'turnchart';
import { fakeApi } from 'turnchart/testing';
import { expect, onTestFinished } from 'vitest';
import { collect, MODEL, settled } from './agent.ts';

export const say = (text) => ({ type: 'text', text });
export const picture = (data) => ({ type: 'image', source: { type: 'base64', media_type: 'image/png', data } });
export const mentions = (value, words) => JSON.stringify(value).includes(words);

/** Each block of a history beside the path by which the API names it. */
export function pathsIn(messages, parent = 'messages') {
  return messages.flatMap((item, index) => {
    const path = `${parent}.${index}`;
    const children = typeof item.content === 'string' && item.role ? [say(item.content)] : item.content;
    const isNested = (item.role || item.type === 'tool_result') && Array.isArray(children);
    return [...(item.role ? [] : [[path, item]]), ...(isNested ? pathsIn(children, `${path}.content`) : [])];
  });
}

/** A rule that refuses the first block that `isBad` holds for. */
export const refusing = (isBad, words) => (request) => {
  const [path] = pathsIn(request.history).find(([, block]) => isBad(block)) ?? [];
  return path && { status: 400, message: `${path}: ${words}` };
};

/** A context window, at three characters a token. */
export const windowOf =
  (limit, wording = (tokens) => `prompt is too long: ${tokens} tokens > ${limit} maximum`) =>
  ({ system, history }) => {
    const tokens = Math.ceil(JSON.stringify([system, history]).length / 3);
    return tokens > limit && { status: 400, message: wording(tokens) };
  };

/**
 * A conversation with an API that has some rules of its own, on top of the fake's. `answers` are given in order to the
 * requests that break none, and then "Fine." for ever. It is kept in a store, or else by passing `messages` on.
 */
export function conversationWith(rules, { answers = [], isStored = true, messages = [], ...options } = {}) {
  const accepted = [];
  const queue = [...answers];
  const api = fakeApi((request) => {
    const verdict = rules.map((rule) => rule(request)).find(Boolean);
    if (verdict) return verdict;
    accepted.push(request);
    return request.compaction ? 'The story so far.' : (queue.shift() ?? 'Fine.');
  });
  onTestFinished(() => expect(api.refusals).toEqual([]));
  const store = isStored ? memoryStore() : undefined;
  const agent = createAgent({ client: api.client, model: MODEL, retry: { baseDelayMs: 0 }, store, ...options });
  let history = { messages };
  async function send(prompt, watch = undefined) {
    const exchange = agent.start(prompt, history);
    const events = collect(exchange);
    watch?.(exchange);
    const sent = api.requests.length;
    const result = await settled(exchange.result);
    history = isStored ? { conversationId: result.conversationId } : { messages: result.messages };
    if (isStored) expect((await agent.load(result.conversationId)).messages).toEqual(result.messages);
    const mends = events.filter(({ type }) => type === 'history_mended');
    return { ...result, mends, reasons: mends.map(({ reason }) => reason), requests: api.requests.length - sent };
  }
  return { agent, api, store, send, accepted, lastSeen: () => accepted.at(-1).history };
}

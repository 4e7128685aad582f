import { createAgent, defineTool } from 'turnchart';
import { fakeApi } from 'turnchart/testing';
import { expect, onTestFinished } from 'vitest';
import * as z from 'zod';

export const MODEL = 'claude-sonnet-5-6';

/** An agent on a scripted API. The test fails if the API had to refuse any request. */
export function scripted(script, options = {}, apiOptions = undefined) {
  const api = fakeApi(script, apiOptions);
  onTestFinished(() => expect(api.refusals).toEqual([]));
  const agent = createAgent({ client: api.client, model: MODEL, retry: { baseDelayMs: 0 }, ...options });
  return { api, agent };
}

/** A tool that takes any object and keeps its calls in `runs`. */
export function spyTool(name, { run = () => `${name} done`, ...policy } = {}) {
  const runs = [];
  const tool = defineTool({
    name,
    description: `The ${name} tool`,
    input: z.looseObject({}),
    ...policy,
    run(input, options) {
      runs.push({ input, ...options });
      return run(input, options);
    },
  });
  return Object.assign(tool, { runs });
}

export const never = () => new Promise(() => {});

export function deferred() {
  const handle = {};
  handle.promise = new Promise((resolve, reject) => Object.assign(handle, { resolve, reject }));
  return handle;
}

export function collect(exchange) {
  const events = [];
  exchange.on('*', (event) => events.push(event));
  return events;
}

export const next = (exchange, type, test = () => true) =>
  new Promise((resolve) => exchange.on(type, (event) => test(event) && resolve(event)));

/** The result, whether the promise resolved or rejected. */
export const settled = (promise) => promise.catch((error) => error.result ?? Promise.reject(error));

export const tick = () => new Promise((resolve) => setImmediate(resolve));

export const resultsIn = (messages) =>
  messages.flatMap(({ content }) => (Array.isArray(content) ? content : [])).filter((b) => b.type === 'tool_result');

/** Rule 1: the history, exactly as it is, takes one more user message. Sent with the bare SDK, so nothing mends it. */
export async function expectContinuable(messages, { requests }) {
  const api = fakeApi(['Fine.']);
  const { system, tools } = requests[0] ?? {};
  const followUp = [...messages, { role: 'user', content: 'Go on.' }];
  const body = { model: MODEL, max_tokens: 100, system, tools, messages: followUp, betas: ['compact-2026-09-04'] };
  await api.client.beta.messages.stream(body, { maxRetries: 0 }).finalMessage();
  expect(api.refusals).toEqual([]);
}

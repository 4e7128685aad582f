import { createAgent } from 'turnchart';
import { fakeApi } from 'turnchart/testing';
import { expect, onTestFinished, vi } from 'vitest';
import { deferred, MODEL, spyTool } from '../support/agent.ts';
import { connect, unreliable } from './connections.ts';

export const c = { conversationId: 'c' };

export const until = (check) => vi.waitUntil(check, { timeout: 20_000, interval: 5 });

export const textOf = (events) => events.flatMap(({ type, text }) => (type === 'text_delta' ? text : [])).join('');

/** Two agents that share only a store and a scripted API, as two servers would. The first one's `line` can be cut. */
export function twoServers(store, script, options = {}) {
  const api = fakeApi(script);
  onTestFinished(() => expect(api.refusals).toEqual([]));
  const line = unreliable(store);
  const on = (view) => createAgent({ client: api.client, model: MODEL, store: view, ...options });
  return { store, api, line, a: on(line.store), b: on(connect(store)) };
}

/** A tool that runs until `finish` is called. Unlike a spy, it never looks at its signal. */
export function slowTool(name, policy = {}) {
  const [began, ended] = [deferred(), deferred()];
  const runs = [];
  const run = (_, { toolCallId }) => {
    runs.push(toolCallId);
    began.resolve();
    return ended.promise;
  };
  const { runs: _, ...tool } = spyTool(name, policy);
  return { tool: { ...tool, run }, runs, began: began.promise, finish: ended.resolve, fail: ended.reject };
}

export const inboxOf = async (store) => (await store.poll(['c']))[0].inbox;

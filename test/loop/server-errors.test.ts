import { inspect } from 'node:util';
import Anthropic from '@anthropic-ai/sdk';
import { createAgent, memoryStore } from 'turnchart';
import { describe, expect, it } from 'vitest';
import { collect, MODEL, scripted, settled } from '../support/agent.ts';

/** One stored Exchange against a gateway that gives `respond(headers)` to every request. */
async function failAt(respond, clientOptions = { apiKey: 'a-dummy-key' }) {
  const fetch = async (_, { headers }) => respond(new Headers(headers));
  const client = new Anthropic({ baseURL: 'http://gateway.invalid', fetch, ...clientOptions });
  const store = memoryStore();
  const agent = createAgent({ client, model: MODEL, store, retry: { attempts: 2, baseDelayMs: 0 } });
  const exchange = agent.start('Hi', { conversationId: 'c' });
  const events = collect(exchange);
  const thrown = await exchange.result.catch((error) => error);
  return { thrown, events, records: await store.load('c'), loaded: await agent.load('c') };
}

const asHttp = (error) => Response.json({ error }, { status: 401 });
const asEvent = (error) =>
  new Response(`event: error\ndata: ${JSON.stringify({ type: 'error', error })}\n\n`, {
    headers: { 'content-type': 'text/event-stream' },
  });

it('a failed connection that quotes its URL leaves no password or query key', async () => {
  const quote = () => Promise.reject(new Error('No route to http://user:pass0123@gateway.invalid/?key=dummy-0123'));
  const seen = await failAt(quote, { apiKey: 'a-dummy-key', defaultQuery: { key: 'dummy-0123' } });
  expect(seen.thrown.cause.cause.message).toBe('No route to http://[redacted]@gateway.invalid/?key=[redacted]');
  expect(inspect(seen, { depth: 20 })).not.toMatch(/(pass|dummy-)0123/);
});

describe.each([
  ['an HTTP error', asHttp],
  ['an error in the stream', asEvent],
])('%s', (_, respond) => {
  const SECRET = 'dummy/value+0123';

  it.each([
    ['a key', { apiKey: SECRET }],
    ['a token', { authToken: SECRET }],
    ['a key from a function', { apiKey: async () => SECRET }],
    ['a token from a provider', { credentials: async () => ({ token: SECRET, expiresAt: null }) }],
    ['a header', { apiKey: 'a-dummy-key', defaultHeaders: { 'Proxy-Authorization': `Basic ${SECRET}` } }],
    ['a header among Headers', { apiKey: 'a-dummy-key', defaultHeaders: new Headers({ 'x-gateway-key': SECRET }) }],
  ])('that repeats %s leaves it nowhere', async (_, options) => {
    const seen = await failAt((headers) => {
      expect([...headers.values()].join()).toContain(SECRET);
      const message = `Not known: ${SECRET}, nor ${encodeURIComponent(SECRET)}`;
      return respond({ type: 'authentication_error', message, details: { echo: [SECRET] } });
    }, options);
    expect(seen.thrown.message).toContain('Not known: [redacted], nor [redacted]');
    expect(inspect([seen, seen.thrown.result], { depth: 20 })).not.toContain('0123');
  });

  it.each([
    { type: 7, message: { nested: true } },
    { type: ['a'], message: null, details: 'none' },
    { type: 'x'.repeat(5000), message: `x${'😀'.repeat(500_000)}` },
    { type: 'half \ud83d', message: 'half \ud83d', details: { error_code: '', paths: 3 } },
    'just words',
  ])('of any shape gives a short code and message that can be stored: %#', async (error) => {
    const { thrown, loaded } = await failAt(() => respond(error));
    expect([thrown.code, loaded.status]).toEqual([expect.stringMatching(/^\w{1,30}$/), 'idle']);
    expect(thrown.message).toSatisfy((text) => text.isWellFormed() && text.length > 0 && text.length <= 2000);
  });
});

it.each([
  [400, 'storage_not_ready', 2],
  [403, 'cmek_key_unreachable', 2],
  [400, 'schema_compilation_rate_limit_exceeded', 2],
  [429, 'a_code_of_the_future', 2],
  [429, 'contract_spend_limit_reached', 1],
  [503, 'cmek_key_disabled', 1],
  [400, 'a_code_of_the_future', 1],
])('a %i with the code %s makes %i request(s)', async (status, errorCode, requests) => {
  const { agent, api } = scripted([{ status, errorCode }, 'Fine.']);
  await settled(agent.run('Hi'));
  expect(api.requests).toHaveLength(requests);
});

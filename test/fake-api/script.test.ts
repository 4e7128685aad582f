import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { APIConnectionError, APIUserAbortError } from '@anthropic-ai/sdk';
import { fakeApi, gate } from 'turnchart/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { findViolation } from '../../src/history/rules.ts';
import { assistant, base, result, send, serverCall, serverResult, stream, user } from './conversation.ts';

const params = { ...base, messages: [user('Hi')] };
const open = ({ client }, options = {}) =>
  client.beta.messages.create({ ...params, stream: true }, { maxRetries: 0, ...options }).asResponse();

async function listen(script) {
  const server = await fakeApi(script).listen();
  onTestFinished(server.close);
  return server;
}

describe.each([
  ['in process', fakeApi],
  ['on loopback', listen],
])('%s', (_, serve) => {
  test('every kind of block reaches the SDK as scripted', async () => {
    const cited = { type: 'text', text: 'Cited', citations: [{ type: 'char_location', cited_text: 'c' }] };
    const raw = [serverCall('s'), serverResult('s'), cited, { type: 'from_the_future', n: 1 }];
    const api = await serve([
      [{ thinking: 'Hm' }, { text: ['a', { pause: 1 }, 'b'] }, ...raw, { tool: 'read', input: { p: 1 } }],
    ]);
    const reply = stream(api);
    expect(await reply.finalMessage()).toMatchObject({
      content: [{ thinking: 'Hm' }, { text: 'ab' }, ...raw, { type: 'tool_use', name: 'read', input: { p: 1 } }],
      stop_reason: 'tool_use',
      usage: { input_tokens: 10, output_tokens: 5 },
    });
    expect(reply.request_id).toBe('req_fake_1');
  });

  test('each fault fails in its own way', async () => {
    const api = await serve([
      { status: 429, headers: { 'retry-after': '7' }, errorCode: 'slow_down' },
      { fault: 'connection' },
      { fault: 'empty' },
      ['a', { fault: 'error' }],
      [{ tool: 'read', rawInput: ['{"p', { fault: 'cut' }] }],
      [{ text: ['a', { fault: 'disconnect' }] }],
    ]);
    const limited = await send(api).catch((error) => error);
    expect(limited).toMatchObject({ status: 429, type: 'rate_limit_error', errorCode: 'slow_down' });
    expect(limited.headers.get('retry-after')).toBe('7');
    await expect(send(api)).rejects.toBeInstanceOf(APIConnectionError);
    expect(await (await open(api)).text()).toBe('');
    await expect(send(api)).rejects.toMatchObject({ type: 'overloaded_error', status: undefined });
    expect(await (await open(api)).text()).toMatch(/"partial_json":"\{\\"p"\}\}\n\n$/);
    await expect((await open(api)).text()).rejects.toThrow('terminated');
  });

  test('a gate holds the rest of a text until it is opened', async () => {
    const held = gate();
    const reply = stream(await serve([[{ text: ['Hel', held, 'lo'] }]]));
    await Promise.all([held.reached, reply.emitted('text')]);
    expect(reply.currentMessage.content).toMatchObject([{ text: 'Hel' }]);
    held.open();
    expect(await reply.finalText()).toBe('Hello');
  });

  test.each([
    ['for its step', (held) => () => held.pass().then(() => gate().reached)],
    ['before the headers', (held) => () => held.pass().then(() => ({ content: 'a', before: { fault: 'stall' } }))],
    ['in a silent stall', (held) => ['a', held, { fault: 'stall' }]],
  ])('an abort ends a request that waits %s', async (_, step) => {
    const held = gate();
    const reply = stream(await serve([step(held)]));
    await held.reached;
    held.open();
    await new Promise(setImmediate);
    reply.abort();
    await expect(reply.done()).rejects.toBeInstanceOf(APIUserAbortError);
  });

  test('a gate can hold back an error', async () => {
    const held = gate();
    const settled = vi.fn();
    const reply = send(await serve([{ status: 500, before: held }])).catch(settled);
    await held.reached;
    await new Promise(setImmediate);
    expect(settled).not.toHaveBeenCalled();
    held.open();
    await reply;
    expect(settled.mock.calls).toMatchObject([[{ status: 500 }]]);
  });

  test('a stall can ping', async () => {
    let text = '';
    for await (const chunk of (await open(await serve([[{ fault: 'stall', pingMs: 1 }]]))).body) {
      text += Buffer.from(chunk);
      if (text.split('event: ping').length > 3) break;
    }
    expect(text).toMatch(/^event: message_start\n.*\n\n(event: ping\n.*\n\n){3,}$/);
  });
});

test('a reply in full sets the stop, its details and the usage, streamed or not', async () => {
  const step = { content: 'No', stop: 'refusal', stopDetails: { type: 'refusal' }, usage: { output_tokens: 9 } };
  const api = fakeApi([step, step]);
  const expected = { stop_reason: 'refusal', stop_details: { type: 'refusal' }, usage: { output_tokens: 9 } };
  expect(await send(api)).toMatchObject(expected);
  expect(await api.client.beta.messages.create(params)).toMatchObject(expected);
  expect(api.requests[1]).toEqual(params);
});

test('an incomplete call is left out of the content', async () => {
  const api = fakeApi([{ content: ['a', { tool: 'read', rawInput: '{"p', incomplete: true }], stop: 'max_tokens' }]);
  expect((await send(api)).content).toEqual([{ type: 'text', text: 'a' }]);
});

test('default call ids follow from the history, and never repeat in it', async () => {
  const twoCalls = () => fakeApi([[{ tool: 'read' }, { tool: 'read' }]]);
  const { content } = await send(twoCalls());
  expect((await send(twoCalls())).content).toEqual(content);
  const messages = [user('Hi'), assistant(...content), user(...content.map(({ id }) => result(id)))];
  const later = (await send(twoCalls(), { messages })).content;
  expect(new Set([...content, ...later].map(({ id }) => id)).size).toBe(4);
});

test('a function answers by the request and the number of steps taken', async () => {
  const api = fakeApi(({ history }, index) => `${history.length} ${index}`);
  expect(await stream(api).finalText()).toBe('1 0');
  expect(await stream(api, { messages: [user('a'), user('b')] }).finalText()).toBe('2 1');
});

test.each([
  [[], 'run out after 0'],
  [[{ tool: 'read' }], 'go inside an array'],
  [[[{ txt: 'a' }]], 'is not a block'],
  [[[{ tool: 'read', args: { path: 'a' } }]], 'has `args`. Give its arguments as `input`'],
  [() => JSON.parse('{'), 'JSON'],
])('a faulty script says why, and is not retried (%#)', async (script, words) => {
  const api = fakeApi(script);
  await expect(api.client.beta.messages.create(params)).rejects.toThrow(words);
  expect(api.requests).toHaveLength(1);
});

test('a compaction request gets the text as its block, which can then lead a history', async () => {
  const api = fakeApi(['So far', 'Next']);
  const betas = ['compact-2026-09-04'];
  const { content, stop_reason, usage } = await send(api, { betas, compaction: { type: 'summarize' } });
  expect(content).toMatchObject([{ type: 'compaction', content: 'So far' }]);
  expect(stop_reason).toBe('compaction');
  expect(usage).toMatchObject({ input_tokens: 0, iterations: [{ type: 'compaction', input_tokens: 10 }] });
  expect(await stream(api, { betas, messages: [assistant(...content)] }).finalText()).toBe('Next');
});

test('seeded chunks repeat, split characters and lose nothing', async () => {
  const text = '😀'.repeat(99);
  const chunksOf = async (seed) => {
    const chunks = [];
    for await (const chunk of (await open(fakeApi([text], { chunking: { seed } }))).body)
      chunks.push(Buffer.from(chunk));
    return chunks;
  };
  const chunks = await chunksOf(1);
  expect(await chunksOf(1)).toEqual(chunks);
  expect(await chunksOf(2)).not.toEqual(chunks);
  expect(chunks.join('')).toContain('\ufffd');
  expect(Buffer.concat(chunks).toString()).toBe(await (await open(fakeApi([text]))).text());
});

test('pacing streams word by word', async () => {
  const deltas = [];
  await stream(fakeApi(['One two  three'], { deltaMs: 1 }))
    .on('text', (delta) => deltas.push(delta))
    .done();
  expect(deltas).toEqual(['One ', 'two  ', 'three']);
});

test('the client and its copies take nothing from the environment', async () => {
  onTestFinished(() => vi.unstubAllEnvs());
  for (const name of ['API_KEY', 'AUTH_TOKEN', 'PROFILE']) vi.stubEnv(`ANTHROPIC_${name}`, 'planted');
  vi.stubEnv('ANTHROPIC_BASE_URL', 'http://planted.invalid');
  vi.stubEnv('ANTHROPIC_CUSTOM_HEADERS', 'Authorization: Bearer planted\nX-Extra: planted');
  const api = fakeApi(['a', 'b']);
  await send(api);
  await send({ client: api.client.withOptions({ timeout: 1000 }) });
  expect(api.requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer fake-key', 'Bearer fake-key']);
  expect(JSON.stringify([api.client.baseURL, api.requests.map(({ headers }) => headers)])).not.toContain('planted');
});

const streams = new URL('../../../shared/streams/', import.meta.url);

describe.skipIf(!existsSync(streams))('recordings (skipped without ../shared/streams)', () => {
  const linesOf = (name) => readFileSync(new URL(name, streams), 'utf8').trim().split('\n');
  const recorded = (name) => ({ events: linesOf(name).map((line) => JSON.parse(line)) });

  test('each is replayed event for event', async () => {
    const names = readdirSync(streams).filter((name) => name.endsWith('.jsonl'));
    expect(names).not.toEqual([]);
    for (const step of names.map(recorded)) {
      const text = await (await open(fakeApi([step]))).text();
      expect(text.match(/(?<=^data: )[^\n]*/gm).map((line) => JSON.parse(line))).toEqual(step.events);
    }
  });

  test.each([
    ['pause-turn', 'pause-turn-resumed'],
    ['thinking-then-tool', 'thinking-then-tool-followup'],
    ['tool-with-pending-server-tool', 'tool-with-pending-server-tool-followup'],
    ['programmatic-tool-call-first', 'programmatic-tool-call-prefilled-start', 'programmatic-tool-call-last'],
  ])('the conversation that starts with %s breaks no rule', async (...names) => {
    const api = fakeApi(names.map((name) => recorded(`${name}.jsonl`)));
    const messages = [user('Hi')];
    let container: string | undefined;
    for (const _ of names) {
      const reply = await send(api, { messages, container });
      const results = reply.content.filter(({ type }) => type === 'tool_use').map(({ id }) => result(id));
      messages.push(assistant(...reply.content), ...(results.length ? [user(...results)] : []));
      container = reply.container?.id;
    }
    expect(findViolation(messages)).toBeUndefined();
  });
});

test('an option that is misspelt or wrong is refused by name', () => {
  expect(() => fakeApi([], { delayMs: 5 })).toThrow('no option `delayMs`');
  expect(() => fakeApi([], { chunking: 'random' })).toThrow('`chunking` must be');
});

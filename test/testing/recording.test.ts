import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Anthropic from '@anthropic-ai/sdk';
import { createAgent } from 'turnchart';
import { fakeApi, record, replay } from 'turnchart/testing';
import { afterAll, describe, expect, test } from 'vitest';
import { MODEL, settled, spyTool } from '../support/agent.ts';

const SAMPLE = new URL('../fixtures/recording-v1.jsonl', import.meta.url);
const STREAMS = new URL('../../../shared/streams/', import.meta.url);
const folder = mkdtempSync(join(tmpdir(), 'recording-'));
afterAll(() => rmSync(folder, { recursive: true }));
let files = 0;

const READ = [
  [{ thinking: 'Look.' }, { tool: 'read', input: { path: 'é.ts' } }],
  { content: [{ text: ['It ', 'greets.'] }] },
];
const agentOn = (client, options = {}) =>
  createAgent({ client, model: MODEL, tools: [spyTool('read')], retry: { baseDelayMs: 0 }, ...options });
const essentials = ({ stopReason, text, messages, usage, llmCalls }) => ({
  stopReason,
  text,
  messages,
  usage,
  calls: llmCalls.map(({ outcome, requestId, error }) => [outcome, requestId, error?.code]),
});

async function recorded(
  script,
  run = (client) => agentOn(client).run('Go'),
  { wrap = (api) => api.client, secrets } = {},
) {
  const recorder = record(wrap(fakeApi(script, { chunking: { seed: 1 } })), { secrets });
  const result = await settled(run(recorder.client));
  const file = join(folder, 'new', `${++files}.jsonl`);
  await recorder.save(file);
  return { file, result, text: readFileSync(file, 'utf8') };
}

function saved(text) {
  const file = join(folder, `${++files}.jsonl`);
  writeFileSync(file, text);
  return file;
}

describe('a replay gives the result that was recorded', () => {
  test.each([
    ['tools and thinking', READ],
    ['an HTTP error that is retried', [{ status: 529 }, ...READ]],
    ['an HTTP error that is final', [{ status: 400, errorCode: 'nope' }]],
    ['a wait too long to keep', [{ status: 429, headers: { 'retry-after': '9999' } }]],
    ['a failed connection', [{ fault: 'connection' }, ...READ]],
    ['an empty response', [{ fault: 'empty' }, ...READ]],
    ...['cut', 'disconnect', 'error'].map((fault) => [`a stream's ${fault}`, [['Half', { fault }], ...READ]]),
    ['threads', READ, { thread: true }],
    ['compaction', [READ[0], 'A summary.', READ[1]], { compaction: { atTokens: 12 } }],
  ])('for %s', async (_, script, options = {}) => {
    const run = (client) => agentOn(client, options).run('Go');
    const { file, result } = await recorded(script, run);
    const { client, finish } = await replay(file);
    expect(essentials(await settled(run(client)))).toEqual(essentials(result));
    expect(result.llmCalls).toHaveLength(script.length);
    finish();
  });

  test('for an abort in the middle of a reply', async () => {
    const run = (client) => {
      const exchange = agentOn(client).start('Go');
      exchange.on('text_delta', () => exchange.abort());
      return exchange.result;
    };
    const { file, result } = await recorded([[{ text: ['Hel', { fault: 'stall' }] }]], run);
    expect(result).toMatchObject({ stopReason: 'aborted', text: 'Hel' });
    expect(essentials(await run((await replay(file)).client))).toEqual(essentials(result));
  });

  test('for requests that come in another order', async () => {
    const ask = (client, prompts) => Promise.all(prompts.map((prompt) => agentOn(client).run(prompt)));
    const { file } = await recorded(['To A', 'To B'], (client) => ask(client, ['A', 'B']));
    const results = await ask((await replay(file)).client, ['B', 'A']);
    expect(results.map(({ text }) => text)).toEqual(['To B', 'To A']);
  });

  test.skipIf(!existsSync(STREAMS))('for each public stream in ../shared/streams', async () => {
    const names = readdirSync(STREAMS, { recursive: true }).filter((name) => name.endsWith('.jsonl'));
    expect(names.length).toBeGreaterThan(0);
    for (const name of names) {
      const lines = readFileSync(new URL(name, STREAMS), 'utf8').trim().split('\n');
      const { file, result } = await recorded([{ events: lines.map((line) => JSON.parse(line)) }, 'Done.']);
      const again = await settled(agentOn((await replay(file)).client).run('Go'));
      expect(essentials(again), name).toEqual(essentials(result));
    }
  });
});

test('a replay does not wait out a retry-after', async () => {
  const { file } = await recorded([{ status: 429, headers: { 'retry-after-ms': '20' } }, 'Hi']);
  const exchange = agentOn((await replay(file)).client).start('Go');
  const delays = [];
  exchange.on('retry', ({ delayMs }) => delays.push(delayMs));
  await exchange.result;
  expect(delays).toEqual([0]);
});

test('a replay does not wait out a stall that was retried', async () => {
  const script = [['Half', { fault: 'stall' }], 'Hi'];
  const { file } = await recorded(script, (client) => agentOn(client, { stallTimeoutMs: 500 }).run('Go'));
  const { llmCalls } = await agentOn((await replay(file)).client).run('Go');
  expect(llmCalls.map(({ outcome }) => outcome)).toEqual(['failed', 'completed']);
});

test('a replay goes on past a 401 after which the recorded client refreshed its token', async () => {
  const wrap = ({ client }) => ({ beta: client.beta, credentials: () => {} });
  const { file } = await recorded([{ status: 401 }, 'Hi'], undefined, { wrap });
  expect((await agentOn((await replay(file)).client).run('Go')).text).toBe('Hi');
});

test('no credential reaches the file, wherever it is repeated, and a replay with other credentials matches', async () => {
  const secretsOf = (id) => ({
    key: `client-key-${id}`,
    header: `gateway-${id}-value`,
    mcp: `mcp-"token"-${id}`,
    path: `path-secret-${id}`,
    own: `hunter2-${id}`,
    other: `sk-ant-api03-${id}`,
  });
  const run = (secrets) => (client) => {
    const url = `https://mcp.example.com/${secrets.path}/sse`;
    const { path: _, ...leaked } = secrets;
    return agentOn(client, {
      params: { mcp_servers: [{ type: 'url', name: 'crm', url, authorization_token: secrets.mcp }] },
      tools: [spyTool('read', { run: () => ({ ...leaked, url }) })],
    }).run('Go');
  };
  const live = secretsOf('LIVE');
  const script = [
    { status: 529, message: `Busy for ${live.key}`, headers: { 'set-cookie': 'session=LIVE' } },
    [{ text: ['It is client-k', 'ey-LI', 'VE.'] }, { tool: 'read', input: { token: live.mcp } }],
    { content: 'No.', stop: 'refusal', stopDetails: { fallback_credit_token: 'credit-LIVE' } },
  ];
  const defaultHeaders = { 'proxy-authorization': `Bearer ${live.header}` };
  const wrap = ({ fetch }) =>
    new Anthropic({ apiKey: live.key, baseURL: 'http://fake.invalid', fetch, defaultHeaders });
  const { file, text, result } = await recorded(script, run(live), { wrap, secrets: [live.own] });
  expect(JSON.stringify(result.messages)).toContain(live.key);
  expect(text).not.toMatch(/LI|VE\b/);

  const { client, finish } = await replay(file);
  expect((await run(secretsOf('test'))(client)).stopReason).toBe('refusal');
  finish();
});

test('a file grows in proportion to its calls, with a sub-agent between them', async () => {
  const size = async (turns) => {
    const script = ({ tools }, index) =>
      tools[0].name === 'read' || index >= turns * 2 ? 'Done.' : [{ tool: 'ask', input: { prompt: `Task ${index}` } }];
    const run = (client) =>
      agentOn(client, { tools: [agentOn(client).asTool({ name: 'ask', description: 'Ask' })] }).run('Go');
    const { text, result } = await recorded(script, run);
    expect(result.toolCalls).toBe(turns);
    return text.length;
  };
  expect((await size(40)) / (await size(10))).toBeLessThan(4.1);
});

describe('cache marks', () => {
  // Written by 0.1.0: two turns of a dozen calls, after which today's requests carry one mark more.
  const WIDE = new URL('../fixtures/recording-v1-wide.jsonl', import.meta.url);
  const mark = { cache_control: { type: 'ephemeral', ttl: '1h' } };

  test.each([
    ['where the loop puts them', { system: 'Be brief.' }, 'Go'],
    ['nowhere', { system: 'Be brief.', cache: false }, 'Go'],
    [
      'where the host puts them',
      { system: [{ type: 'text', text: 'Be brief.', ...mark }] },
      [{ type: 'text', text: 'Go', ...mark }],
    ],
  ])('may stand %s, and an old recording still replays', async (_, options, prompt) => {
    const { client, finish } = await replay(WIDE);
    expect((await agentOn(client, options).run(prompt)).toolCalls).toBe(23);
    finish();
  });

  test("are not confused with a field of the same name in a tool's schema", async () => {
    const taking = (type) => ({
      tools: [spyTool('read', { input: { type: 'object', properties: { cache_control: { type } } } })],
    });
    const { file } = await recorded(['Done.'], (client) => agentOn(client, taking('string')).run('Go'));
    await expect(agentOn((await replay(file)).client, taking('number')).run('Go')).rejects.toThrow(
      'cache_control.type',
    );
  });
});

describe('a request that diverges', () => {
  test('fails with the place, and the text around the difference', async () => {
    const reading = (end) => ({ tools: [spyTool('read', { run: () => `${'x'.repeat(500)} ${end}` })] });
    const { file } = await recorded(READ, (client) => agentOn(client, reading('old')).run('Go'));
    const { client, finish } = await replay(file);
    const message = [
      `Request 2 is not in the recording ${file}. It differs from call 2:`,
      '  messages[2].content[0].content',
      `    - recorded: …"${'x'.repeat(39)} old"`,
      `    + sent:     …"${'x'.repeat(39)} new\\u001b[2J\\u009b"`,
      'If the change is meant, record it again.',
    ].join('\n');
    await expect(agentOn(client, reading('new\x1b[2J\x9b')).run('Go')).rejects.toThrow(message);
    expect(finish).toThrow(message);
  });

  test('shows no token in its diff', async () => {
    const params = { mcp_servers: [{ type: 'url', name: 'a', url: 'https://a.example', authorization_token: 'tok' }] };
    const { error } = await settled(agentOn((await replay(SAMPLE)).client, { params }).run('Go'));
    expect(error.message).toContain('"authorization_token":"[redacted]"');
  });

  test('is reported when the recording has run out, as are calls that were never made', async () => {
    const { client, finish } = await replay(SAMPLE);
    expect(finish).toThrow('2 of the 2 call(s)');
    await agentOn(client).run('Go');
    await expect(agentOn(client).run('Go')).rejects.toThrow('which ends after 2 call(s)');
  });
});

describe('a file', () => {
  const sample = readFileSync(SAMPLE, 'utf8');

  test.each([
    ['as version 1 wrote it', sample],
    ['with a BOM and CRLF', `\uFEFF${sample.replaceAll('\n', '\r\n')}`],
    ['with blank lines and no last newline', sample.replaceAll('\n', '\n\n').trim()],
  ])('opens %s', async (_, text) => {
    const { client, finish } = await replay(saved(text));
    expect((await agentOn(client).run('Go')).text).toBe('It greets.');
    finish();
  });

  test.each([
    ['empty', '', 'is not a recording'],
    ['some other JSON', '{"a":1}\n', 'is not a recording'],
    ['newer', sample.replace('"version":1', '"version":2'), 'has format version 2, and this turnchart reads version 1'],
    ['cut inside a line', sample.slice(0, -40), 'is damaged: line 3 cannot be read'],
    ['cut between lines', sample.split('\n').slice(0, 2).join('\n'), 'should hold 2 call(s), and holds 1'],
    ['missing a field', sample.replace('"keep":0,', ''), /line 2 cannot be read.*keep/],
    ['built on a call it lacks', sample.replace('"base":1', '"base":7'), 'builds on a request that is not there'],
    ['nested without end', sample.replace('"Go"', '['.repeat(5000) + ']'.repeat(5000)), 'nested too deeply'],
  ])('is refused when it is %s', async (_, text, message) => {
    await expect(replay(saved(text))).rejects.toThrow(message);
  });
});

test('record refuses what is no client, and a secret that is not set', () => {
  expect(() => record({})).toThrow('record takes an SDK client');
  expect(() => record(fakeApi([]).client, { secrets: [undefined] })).toThrow('`secrets` must be an array of strings');
});

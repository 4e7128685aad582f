import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { crc32 } from 'node:zlib';
import { AnthropicBedrock, AnthropicBedrockMantle } from '@anthropic-ai/bedrock-sdk';
import Anthropic, { betaRefusalFallbackMiddleware } from '@anthropic-ai/sdk';
import { AnthropicVertex } from '@anthropic-ai/vertex-sdk';
import { createAgent } from 'turnchart';
import { fakeApi, record, replay } from 'turnchart/testing';
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { collect, MODEL, settled, spyTool } from '../support/agent.ts';

const baseURL = 'https://cloud.invalid';
const EPHEMERAL = { type: 'ephemeral' };

// Every client has static credentials. Should one look for others all the same, it reaches nothing and the test fails.
const noChain = vi.fn(() => Promise.reject(new Error('A client asked for the credential chain.')));
let outside = [];
beforeEach(() => {
  const refuse = () => {
    throw new Error('A client went to the network.');
  };
  outside = [
    noChain,
    vi.spyOn(globalThis, 'fetch').mockImplementation(refuse),
    vi.spyOn(Socket.prototype, 'connect').mockImplementation(refuse),
  ];
});
afterEach(() => {
  const calls = outside.flatMap(({ mock }) => mock.calls);
  vi.restoreAllMocks();
  expect(calls).toEqual([]);
});

/** One message of AWS's binary event stream: a prelude, string headers and a payload, with two checksums. */
function frame(headers, payload) {
  const number = (value, bytes) => Buffer.from(value.toString(16).padStart(2 * bytes, '0'), 'hex');
  const checked = (...parts) => Buffer.concat([...parts, number(crc32(Buffer.concat(parts)), 4)]);
  const head = Buffer.concat(
    Object.entries(headers).flatMap(([name, value]) => [
      ...[number(name.length, 1), Buffer.from(name)],
      ...[number(7, 1), number(value.length, 2), Buffer.from(value)],
    ]),
  );
  const body = Buffer.from(JSON.stringify(payload));
  return checked(checked(number(16 + head.length + body.length, 4), number(head.length, 4)), head, body);
}

/** The reply as Bedrock sends it, in pieces that end in the middle of frames. */
async function asEventStream(response) {
  if (!response.ok) return response;
  const frames = [...(await response.text()).matchAll(/^data: (.*)$/gm)].map(([, data]) => {
    const { error } = JSON.parse(data);
    return error
      ? frame({ ':message-type': 'exception', ':exception-type': error.type }, { message: error.message })
      : frame({ ':message-type': 'event', ':event-type': 'chunk' }, { bytes: Buffer.from(data).toString('base64') });
  });
  const bytes = Buffer.concat(frames);
  const pieces = Array.from({ length: Math.ceil(bytes.length / 97) }, (_, at) =>
    bytes.subarray(at * 97, (at + 1) * 97),
  );
  return new Response(ReadableStream.from(pieces), {
    headers: { 'content-type': 'application/vnd.amazon.eventstream' },
  });
}

const aws = { apiKey: null, awsRegion: 'us-east-1', awsAccessKey: 'DUMMY', providerChainResolver: noChain };
// With `accessToken` alone, the client would still look for Google's default credentials.
const authClient = { getRequestHeaders: async () => new Headers({ authorization: 'Bearer dummy' }) };

const clouds = {
  Anthropic: {
    connect: (options) => new Anthropic({ ...options, apiKey: 'dummy' }),
    path: '/v1/messages',
    authorization: /^Bearer dummy$/,
  },
  Bedrock: {
    connect: (options) => new AnthropicBedrock({ ...options, ...aws, awsSecretKey: 'dummy' }),
    path: `/model/${MODEL}/invoke-with-response-stream`,
    authorization: /^AWS4-HMAC-SHA256 Credential=DUMMY\/.*\/bedrock\//,
    encode: asEventStream,
  },
  Mantle: {
    connect: (options) => new AnthropicBedrockMantle({ ...options, ...aws, awsSecretAccessKey: 'dummy' }),
    path: '/v1/messages',
    authorization: /^AWS4-HMAC-SHA256 Credential=DUMMY\/.*\/bedrock-mantle\//,
  },
  Vertex: {
    connect: (options) => new AnthropicVertex({ ...options, region: 'global', projectId: 'p', authClient }),
    path: `/projects/p/locations/global/publishers/anthropic/models/${MODEL}:streamRawPredict`,
    authorization: /^Bearer dummy$/,
  },
};

/** An agent whose client talks to a stand-in for its cloud, with the fake API behind. `sent` is what left the client. */
function onCloud(name, script, { middleware, ...options } = {}) {
  const { connect, encode = (response) => response } = clouds[name];
  const api = fakeApi(script);
  onTestFinished(() => expect(api.refusals).toEqual([]));
  const sent = [];
  async function fetch(url, init) {
    const text = await new Response(init.body).text();
    const headers = new Headers(init.headers);
    sent.push({ path: new URL(url).pathname, headers, text, body: JSON.parse(text) });
    const { anthropic_version: _, anthropic_beta: __, ...fields } = JSON.parse(text);
    const body = JSON.stringify({ model: MODEL, stream: true, ...fields });
    return encode(await api.fetch(`${baseURL}/v1/messages`, { method: 'POST', headers, body, signal: init.signal }));
  }
  const client = connect({ baseURL, fetch, middleware });
  const defaults = { model: MODEL, system: 'Be brief.', tools: [spyTool('a')], retry: { baseDelayMs: 0 } };
  return { agent: createAgent({ client, ...defaults, ...options }), client, sent };
}

const toolThenAnswer = [[{ thinking: 'Hmm.' }, { tool: 'a', input: { q: 'é' } }], [{ text: ['Déjà ', 'vu 🙂'] }]];
const longResults = () => [spyTool('a', { run: () => 'é "line"\n'.repeat(10_000) })];
const longScript = [[{ tool: 'a' }], [{ tool: 'a' }], [{ tool: 'a' }], 'Done.'];

describe.each(Object.keys(clouds))('the %s client', (name) => {
  it('sends the same requests while it is recorded, and the recording replays', async () => {
    const [plain, recorded] = [0, 1].map(() => onCloud(name, toolThenAnswer, { thread: true }));
    const recorder = record(recorded.client);
    const { text } = await plain.agent.run('Go');
    await recorded.agent.with({ client: recorder.client }).run('Go');
    expect(recorded.sent.map(({ body }) => body)).toEqual(plain.sent.map(({ body }) => body));
    const folder = mkdtempSync(join(tmpdir(), 'turnchart-recording-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    await recorder.save(join(folder, 'cloud.jsonl'));
    const { client } = await replay(join(folder, 'cloud.jsonl'));
    expect(await plain.agent.with({ client }).run('Go')).toMatchObject({ text });
  });

  it('runs an Exchange with a tool, and streams its text', async () => {
    const tool = spyTool('a');
    const { agent, sent } = onCloud(name, toolThenAnswer, { tools: [tool] });
    const exchange = agent.start('Go');
    const events = collect(exchange);
    expect(await exchange.result).toMatchObject({ stopReason: 'end_turn', turns: 2, usage: { outputTokens: 10 } });
    expect(events.filter(({ type }) => type === 'text_delta').map(({ text }) => text)).toEqual(['Déjà ', 'vu 🙂']);
    expect(tool.runs.map(({ input }) => input)).toEqual([{ q: 'é' }]);
    expect(sent.map(({ path }) => path)).toEqual([clouds[name].path, clouds[name].path]);
    expect(sent[1].headers.get('authorization')).toMatch(clouds[name].authorization);
  });

  it('sends a long history whole, with the fields that the SDK turns into headers left out', async () => {
    const params = { betas: ['other-2026-01-01'], workspace_id: 'wrkspc_1' };
    const { agent, sent } = onCloud(name, longScript, { tools: longResults(), cache: false, params });
    const { messages } = await agent.run('Go');
    const { body, headers } = sent.at(-1);
    expect(body.messages).toEqual(messages.slice(0, -1));
    expect([body.betas, body.workspace_id, headers.get('anthropic-beta')]).toEqual([
      undefined,
      undefined,
      params.betas[0],
    ]);
  });

  it('shows its middleware every request, retries too, and sends what the middleware made of it', async () => {
    const seen = [];
    const tag = (request, next, { options }) => {
      const body = JSON.parse(request.body);
      seen.push([body.messages.length, options.body.messages.length]);
      return next({ ...request, body: JSON.stringify({ ...body, metadata: { user_id: 'u1' } }) });
    };
    const script = longScript.toSpliced(2, 0, { status: 529 });
    const { agent, sent } = onCloud(name, script, { tools: longResults(), middleware: [tag] });
    await agent.run('Go');
    expect(seen).toEqual([1, 3, 5, 5, 7].map((length) => [length, length]));
    expect(sent.map(({ body }) => body.metadata?.user_id)).toEqual(Array(5).fill('u1'));
  });

  it('reports an HTTP error with its status, after one request', async () => {
    const { agent, sent } = onCloud(name, [{ status: 403, message: 'No access to this model' }]);
    const { error } = await settled(agent.run('Go'));
    expect([error.status, sent.length]).toEqual([403, 1]);
    expect(error.message).toContain('No access to this model');
  });
});

it("the SDK's refusal fallback still works on a long history", async () => {
  const middleware = [betaRefusalFallbackMiddleware([{ model: 'claude-opus-5-6' }])];
  const { agent, sent } = onCloud('Anthropic', longScript, { tools: longResults(), middleware });
  await agent.run('Go');
  expect(sent.map(({ headers }) => /fallback/.test(headers.get('anthropic-beta')))).toEqual(Array(4).fill(true));
});

it.each(['Bedrock', 'Mantle'])('%s signs the bytes that are sent', async (name) => {
  const { agent, sent } = onCloud(name, longScript, { tools: longResults() });
  await agent.run('Go');
  const { headers, text } = sent.at(-1);
  expect(headers.get('x-amz-content-sha256')).toBe(createHash('sha256').update(text).digest('hex'));
});

it.each(['Bedrock', 'Mantle', 'Vertex'])('%s holds no threads, so it is sent the whole history', async (name) => {
  const { agent, sent } = onCloud(name, toolThenAnswer, { thread: true });
  await agent.run('Go');
  expect(sent.map(({ body }) => [body.thread, body.messages.length])).toEqual([
    [undefined, 1],
    [undefined, 3],
  ]);
  expect(sent.map(({ headers }) => headers.get('anthropic-beta'))).toEqual([null, null]);
});

it.each(['Anthropic', 'Mantle', 'Vertex'])('%s is asked to cache by the top-level field', async (name) => {
  const { agent, sent } = onCloud(name, toolThenAnswer);
  await agent.run('Go');
  expect(sent.map(({ body }) => body.cache_control)).toEqual([EPHEMERAL, EPHEMERAL]);
});

describe("Bedrock's runtime API", () => {
  it('gets its cache marks on the system prompt and the last block, since it rejects the top-level field', async () => {
    const { agent, sent } = onCloud('Bedrock', toolThenAnswer);
    const { messages } = await agent.run('Go');
    expect(sent).toHaveLength(2);
    for (const { body, text } of sent) {
      expect(body).not.toHaveProperty('cache_control');
      expect([body.system.at(-1).cache_control, body.messages.at(-1).content.at(-1).cache_control]).toEqual([
        EPHEMERAL,
        EPHEMERAL,
      ]);
      expect(text.match(/cache_control/g)).toHaveLength(2);
    }
    expect(JSON.stringify(messages)).not.toContain('cache_control');
  });

  const failingWith = (type) => [[{ text: ['Half ', { fault: 'error', type, message: 'It went wrong' }] }], 'Done.'];

  it.each([
    'throttlingException',
    'internalServerException',
    'serviceUnavailableException',
    'modelStreamErrorException',
    'modelTimeoutException',
  ])('is tried again after %s in the stream', async (type) => {
    const { agent } = onCloud('Bedrock', failingWith(type));
    const { text, llmCalls } = await agent.run('Go');
    expect([text, llmCalls.map(({ outcome }) => outcome)]).toEqual(['Done.', ['failed', 'completed']]);
  });

  it('is not tried again after validationException', async () => {
    const { agent } = onCloud('Bedrock', failingWith('validationException'));
    expect((await settled(agent.run('Go'))).error).toEqual({ code: 'validationException', message: 'It went wrong' });
  });
});

it('TypeScript takes each of them as `client`', () => {
  const root = fileURLToPath(new URL('../..', import.meta.url));
  const folder = mkdtempSync(join(tmpdir(), 'turnchart-clouds-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  symlinkSync(join(root, 'node_modules'), join(folder, 'node_modules'), 'junction');
  const compilerOptions = {
    noEmit: true,
    declaration: false,
    rootDir: '/',
    paths: { turnchart: [join(root, 'src/index.ts')] },
  };
  const project = { extends: join(root, 'tsconfig.json'), compilerOptions, include: ['host.mts'] };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(project));
  writeFileSync(
    join(folder, 'host.mts'),
    `import type { AnthropicBedrock, AnthropicBedrockMantle } from '@anthropic-ai/bedrock-sdk';
    import type { AnthropicVertex } from '@anthropic-ai/vertex-sdk';
    import { createAgent } from 'turnchart';
    declare const client: AnthropicBedrock | AnthropicBedrockMantle | AnthropicVertex;
    createAgent({ client, model: 'm' }).with({ client });
    // @ts-expect-error
    createAgent({ client: client.beta, model: 'm' });`,
  );
  const tsc = join(root, 'node_modules/typescript/bin/tsc');
  const { status, stdout } = spawnSync(process.execPath, [tsc, '-p', folder], { encoding: 'utf8' });
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
});

import Anthropic from '@anthropic-ai/sdk';
import { describe, expect, it } from 'vitest';
import { collect, expectContinuable, next, resultsIn, scripted, settled, spyTool } from '../support/agent.ts';

const outcomes = ({ llmCalls }) => llmCalls.map(({ outcome }) => outcome);

describe('a failed attempt is retried as its own LlmCall', () => {
  it.each([
    ...[408, 409, 429, 500, 529].map((status) => [`HTTP ${status}`, { status }]),
    ['x-should-retry', { status: 400, headers: { 'x-should-retry': 'true' } }],
    ['a failed connection', { fault: 'connection' }],
    ['an empty 200', { fault: 'empty' }],
    ['a clean end of file', [{ tool: 'a' }, { fault: 'cut' }]],
    ['a broken socket', [{ tool: 'a' }, { fault: 'disconnect' }]],
    ...['overloaded_error', 'api_error', 'rate_limit_error', 'timeout_error'].map((type) => [
      `SSE ${type}`,
      [{ fault: 'error', type }],
    ]),
    ['silence', [{ text: ['Hel', { fault: 'stall' }] }]],
    ['nothing but pings', [{ text: ['Hel', { fault: 'stall', pingMs: 5 }] }]],
    ['no headers', { content: 'x', before: { fault: 'stall' } }],
    ['schema_enforcement_failed', { content: [{ tool: 'a' }], stop: 'schema_enforcement_failed' }],
  ])('after %s', async (_, fault) => {
    const a = spyTool('a');
    const stallTimeoutMs = JSON.stringify(fault).includes('stall') ? 300 : undefined;
    const result = await scripted([fault, 'Hello'], { tools: [a], stallTimeoutMs }).agent.run('Hi');
    expect([result.text, result.turns, outcomes(result), a.runs]).toEqual(['Hello', 1, ['failed', 'completed'], []]);
  });

  it('and its text is taken back, so that nothing shows twice', async () => {
    const exchange = scripted([[{ text: ['Hel', { fault: 'disconnect' }] }], 'Hello']).agent.start('Hi');
    const shown = [];
    exchange.on('text_delta', ({ text }) => shown.push(text));
    exchange.on('llm_call_end', ({ discarded }) => discarded && shown.splice(0));
    const { messages, usage } = await exchange.result;
    expect([shown.join(''), messages.at(-1).content, usage.inputTokens]).toEqual([
      'Hello',
      [{ type: 'text', text: 'Hello' }],
      20,
    ]);
  });

  it("after the client's own idle timeout", async () => {
    const { agent, api } = scripted([[{ fault: 'stall' }], 'Hello']);
    const result = await agent.with({ client: api.client.withOptions({ streamIdleTimeout: 300 }) }).run('Hi');
    expect(result.llmCalls[0].error.code).toBe('stalled');
  });

  it('once after a 401, with a new token, if the client can get one', async () => {
    const { agent, api } = scripted([{ status: 401 }, 'Hello', { status: 401 }, { status: 401 }]);
    let serial = 0;
    const credentials = async () => ({ token: `token-${++serial}`, expiresAt: null });
    const refreshing = agent.with({
      client: new Anthropic({ apiKey: null, credentials, fetch: api.fetch, baseURL: api.client.baseURL }),
    });
    expect((await refreshing.run('Hi')).text).toBe('Hello');
    expect(api.requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer token-1', 'Bearer token-2']);
    expect(outcomes(await settled(refreshing.run('Hi')))).toEqual(['failed', 'failed']);
  });
});

describe('a failed attempt is not retried', () => {
  const start = { type: 'message_start', message: { content: [], usage: {} } };
  const block = { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } };

  it.each([
    [{ status: 400, message: 'Your credit balance is too low' }, /credit balance/],
    [{ status: 401 }, /401/],
    [{ status: 500, headers: { 'x-should-retry': 'false' } }, /500/],
    [{ status: 429, errorCode: 'enforced_spend_limit_reached' }, /spend_limit/],
    [{ status: 429, headers: { 'retry-after': '259200' } }, /259200 s \(3 days\)/],
    [[{ fault: 'error', type: 'invalid_request_error', message: 'Filtered' }], /Filtered/],
    [
      { events: [start, block, { type: 'content_block_delta', index: 0, delta: { type: 'smell_delta' } }] },
      /smell_delta/,
    ],
  ])('after %j', async (fault, message) => {
    const { agent, api } = scripted([fault]);
    await expect(agent.run('Hi')).rejects.toThrow(message);
    expect(api.requests).toHaveLength(1);
  });

  it('beyond retry.attempts, which includes the first', async () => {
    const result = await settled(scripted(() => ({ status: 529 })).agent.run('Hi'));
    expect([result.llmCalls.length, result.error]).toMatchObject([5, { code: 'overloaded_error', status: 529 }]);
  });

  it('after a second stall', async () => {
    const result = await settled(scripted(() => [{ fault: 'stall' }], { stallTimeoutMs: 10 }).agent.run('Hi'));
    expect([result.llmCalls.length, result.error.code]).toEqual([2, 'stalled']);
  });
});

it('takes a reply that reports no usage', async () => {
  const message = { content: [{ type: 'text', text: 'Hi' }], stop_reason: 'end_turn' };
  const { agent } = scripted([{ events: [{ type: 'message_start', message }, { type: 'message_stop' }] }]);
  expect(await agent.run('Hi')).toMatchObject({ text: 'Hi', usage: { inputTokens: 0 } });
});

describe('backoff', () => {
  async function firstDelay(headers) {
    const exchange = scripted([{ status: 429, headers }], { retry: {} }).agent.start('Hi');
    const { delayMs } = await next(exchange, 'retry');
    expect(exchange.actor.getSnapshot().value).toEqual({ running: { assistantTurn: 'backoff' } });
    exchange.abort();
    return delayMs;
  }

  it('is a state, and waits as long as the API asks', async () => {
    expect(await firstDelay({ 'retry-after': '7' })).toSatisfy((delay) => delay >= 7000 && delay <= 7125);
    expect(await firstDelay({ 'retry-after': '7', 'retry-after-ms': '1500' })).toSatisfy(
      (delay) => delay >= 1500 && delay <= 1625,
    );
    expect(await firstDelay({ 'retry-after': '0' })).toSatisfy((delay) => delay >= 375 && delay <= 500);
    expect(await firstDelay({ 'retry-after': new Date(Date.now() + 50_000).toUTCString() })).toBeGreaterThan(30_000);
    expect(await firstDelay({ 'retry-after': 'soon' })).toSatisfy((delay) => delay >= 375 && delay <= 500);
  });

  it('doubles up to maxDelayMs', async () => {
    const exchange = scripted(() => ({ status: 529 }), { retry: { baseDelayMs: 8, maxDelayMs: 32 } }).agent.start('Hi');
    const events = collect(exchange);
    await settled(exchange.result);
    const delays = events
      .filter(({ type }) => type === 'retry')
      .map(({ delayMs }) => 2 ** Math.ceil(Math.log2(delayMs)));
    expect(delays).toEqual([8, 16, 32, 32]);
  });
});

describe('fallbackModels', () => {
  it('are tried in order, and the one that answers keeps the Exchange', async () => {
    const tooLong = { status: 429, headers: { 'retry-after': '9999' } };
    const script = [{ status: 529 }, { status: 529 }, tooLong, [{ tool: 'a' }], 'Done.'];
    const { agent, api } = scripted(script, {
      model: 'm1',
      fallbackModels: ['m2', 'm3'],
      retry: { attempts: 2, baseDelayMs: 0 },
      tools: [spyTool('a')],
    });
    await agent.run('Hi');
    expect(api.requests.map(({ model }) => model)).toEqual(['m1', 'm1', 'm2', 'm3', 'm3']);
  });
});

describe('content that the API refuses', () => {
  const image = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA'.repeat(1000) } };
  const tools = () => [spyTool('a', { run: () => [image] }), spyTool('b')];

  it.each([
    { status: 400, message: 'Could not process image' },
    { status: 400, message: 'messages.2.content.0.tool_result.content.0: too big' },
    { status: 400, message: 'The file format is invalid or unsupported' },
    { status: 400, message: 'messages.2: invalid tool_result content' },
    { status: 413 },
    { content: [{ fault: 'error', type: 'invalid_request_error', message: 'Could not process image' }] },
  ])('is replaced with a note, and the Exchange goes on: %j', async (refusal) => {
    const { agent, api } = scripted([[{ tool: 'a' }, { tool: 'b' }], refusal, 'Done.'], { tools: tools() });
    const { messages, text } = await agent.run('Go');
    expect([text, api.requests.length]).toEqual(['Done.', 3]);
    expect(resultsIn(messages).map(({ content }) => JSON.stringify(content))).toEqual([
      expect.stringContaining('refused this image'),
      '"b done"',
    ]);
    await expectContinuable(messages, api);
  });

  it('is taken out of a prompt too', async () => {
    const { agent } = scripted([{ status: 400, message: 'Could not process image' }]);
    const { messages } = await settled(agent.run([image, { type: 'text', text: 'What is this?' }]));
    expect(messages[0].content.map(({ text }) => text)).toEqual([
      expect.stringContaining('refused this image'),
      'What is this?',
    ]);
  });

  it('is taken out of a prompt that was too large', async () => {
    const { messages } = await settled(scripted([{ status: 413 }]).agent.run('x'.repeat(20_000)));
    expect(messages[0].content).toEqual([{ type: 'text', text: expect.stringContaining('refused this text') }]);
  });

  it.each([
    'Your credit balance is too low',
    'messages.1.content.0: Invalid signature',
    'Rename read_file immediately',
  ])('is not confused with a 400 about something else: %s', async (message) => {
    const { agent } = scripted([[{ tool: 'a' }], { status: 400, message }], {
      tools: tools(),
    });
    expect(resultsIn((await settled(agent.run('Go'))).messages)[0].content).toEqual([image]);
  });
});

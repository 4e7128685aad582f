import fc from 'fast-check';
import { memoryStore } from 'turnchart';
import { describe, expect, it } from 'vitest';
import { findViolation } from '../../src/history/rules.ts';
import { collect, MODEL, never, resultsIn, settled, spyTool } from '../support/agent.ts';
import {
  begin,
  behindGateway,
  chunked,
  delta,
  end,
  json,
  reason,
  sse,
  start,
  startCall,
  startText,
  stop,
  words,
} from '../support/gateway.ts';

const TEXT = 'Déjà "vu" 🙂';
const said = [startText(0), words(0, 'Déjà '), words(0, '"vu" 🙂'), stop(0)];
const answer = [begin(), ...said, reason('end_turn'), end];
const unended = answer.slice(0, -1);
const called = [startCall(0), json(0, '{"n"'), json(0, ':1}'), stop(0)];
const outcomes = ({ llmCalls }) => llmCalls.map(({ outcome }) => outcome);

async function* thenFor(ending, events) {
  yield sse(events);
  await ending();
}

describe('a whole answer is kept, and streamed once,', () => {
  const message = begin({ content: [{ type: 'text', text: TEXT }], stop_reason: 'end_turn' }).message;

  it.each([
    ['with [DONE] for message_stop', () => [...unended, 'data: [DONE]\n\n']],
    ['with [DONE] on a connection that stays open', () => chunked(thenFor(never, [...unended, 'data: [DONE]\n\n']))],
    ['with rubbish after message_stop', () => [...answer, 'data: <html>\n\n']],
    ['without message_stop', () => unended],
    [
      'when the connection breaks after the stop reason',
      () => chunked(thenFor(() => Promise.reject('reset'), unended)),
    ],
    ['when the stream stalls after the stop reason', () => chunked(thenFor(never, unended)), { stallTimeoutMs: 300 }],
    ['without message_start', () => answer.slice(1)],
    ['with message_start twice', () => [begin(), ...answer]],
    ['with no content in message_start', () => answer.with(0, begin({ content: null }))],
    ['without content_block_start', () => answer.toSpliced(1, 1)],
    ['without content_block_stop', () => answer.toSpliced(4, 1)],
    ['with content_block_stop twice, or for no block', () => answer.toSpliced(4, 0, stop(0), stop(5))],
    ['with text after content_block_stop', () => answer.toSpliced(3, 0, stop(0))],
    ['with no text in content_block_start', () => answer.with(1, start(0, { type: 'text' }))],
    ['with text in a thinking block', () => answer.with(1, start(0, { type: 'thinking', thinking: '' }))],
    ['with blocks numbered from 1', () => sse(answer).replaceAll('"index":0', '"index":1')],
    ['with no numbers', () => sse(answer).replaceAll('"index":0,', '').replaceAll(',"index":0', '')],
    ['with CRLF', () => sse(answer).replaceAll('\n', '\r\n')],
    ['with CR', () => sse(answer).replaceAll('\n', '\r')],
    ['with no event names', () => sse(answer).replaceAll(/^event.*\n/gm, '')],
    ['with types only in the event names', () => sse(answer).replaceAll(/data: \{"type":"\w+",?/g, 'data: {')],
    ['with a byte order mark', () => `\uFEFF${sse(answer).replaceAll(/^event.*\n/gm, '')}`],
    ['with no newline at the end', () => sse(unended).trimEnd()],
    ['with JSON over several lines', () => sse(answer).replaceAll('"index"', '\ndata: "index"')],
    [
      'among comments, empty events, bare pings and unknown events',
      () => answer.toSpliced(3, 0, ': wait\n\n', 'data:\n\n', 'event: ping\ndata: ping\n\n', { type: 'cost' }),
    ],
    ['a byte at a time', () => chunked([...Buffer.from(sse(answer))].map((byte) => Uint8Array.of(byte)))],
    ['as one JSON message', () => chunked([JSON.stringify(message, null, 2)], 'application/json')],
  ])('%s', async (_, respond, options) => {
    const exchange = behindGateway(respond(), options).agent.start('Hi');
    const events = collect(exchange);
    const result = await exchange.result;
    expect([result.messages.at(-1).content, outcomes(result)]).toEqual([[{ type: 'text', text: TEXT }], ['completed']]);
    expect(events.flatMap(({ type, text }) => (type === 'text_delta' ? text : [])).join('')).toBe(TEXT);
  });
});

it('reads any piece of text as JSON.parse would, however it is padded or cut into chunks', async () => {
  const piece = fc.string({ unit: fc.constantFrom(...'a "\\}/\n\0é\uFEFF\u2028🙂', '"}}', '\\u0041'), maxLength: 20 });
  const property = fc.asyncProperty(fc.array(piece), fc.integer({ min: 1, max: 400 }), async (pieces, size) => {
    const body = sse([begin(), startText(0), ...['x', ...pieces].map((each) => words(0, each)), reason('end_turn')]);
    const bytes = Buffer.from(body.replaceAll('"}}\n', '"}   } \n'));
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
      bytes.subarray(n * size, (n + 1) * size),
    );
    expect((await behindGateway(chunked(chunks)).agent.run('Hi')).text).toBe(`x${pieces.join('')}`);
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

describe('a whole call runs once', () => {
  const whole = (input) => ({ type: 'tool_use', id: 'call_1', name: 'a', input });

  it.each([
    ['after end_turn', [...called, reason('end_turn'), end]],
    ['without content_block_stop', [...called.slice(0, -1), reason('tool_use'), end]],
    ['without either that or message_stop', [...called.slice(0, -1), reason('end_turn')]],
    ['when it starts twice', [startCall(0), ...called, reason('tool_use'), end]],
    ['when it has the number of the text before it', [...said, ...called, reason('tool_use'), end]],
    [
      'when its input goes on after an empty text block',
      [...called.toSpliced(2, 0, stop(0), startText(1), stop(1)), reason('tool_use'), end],
    ],
    [
      'when all of its input comes after an empty text block',
      [...called.toSpliced(1, 0, stop(0), startText(1), stop(1)), reason('tool_use'), end],
    ],
    ['when its input comes with its start', [start(0, whole({ n: 1 })), reason('tool_use'), end]],
    ['when that input is a string of JSON', [start(0, whole('{"n":1}')), stop(0), reason('tool_use'), end]],
  ])('%s', async (_, events) => {
    const a = spyTool('a', { readOnly: true });
    const result = await behindGateway([begin(), ...events], { tools: [a] }).agent.run('Go');
    expect([a.runs.map(({ input }) => input), outcomes(result)]).toEqual([[{ n: 1 }], ['completed', 'completed']]);
  });

  it('and so does another whose input is interleaved with it', async () => {
    const a = spyTool('a');
    const inputs = [json(0, '{"n"'), json(1, '{"n"'), json(1, ':2}'), json(0, ':1}')];
    const events = [begin(), startCall(0), startCall(1, 'call_2'), ...inputs, reason('tool_use'), end];
    await behindGateway(events, { tools: [a] }).agent.run('Go');
    expect(a.runs.map(({ input }) => input)).toEqual([{ n: 1 }, { n: 2 }]);
  });
});

describe('a reply that may have lost something is asked for again, and runs no tool', () => {
  it.each([
    ['[DONE] with no stop reason', [begin(), ...called, 'data: [DONE]\n\n'], /before the reply was complete/],
    ['a stop reason only in message_start', [begin({ stop_reason: 'end_turn' }), ...said], /before the reply/],
    ['text after the stop reason', [begin(), reason('end_turn'), ...said], /before the reply/],
    ['half an input', [begin(), ...called.slice(0, 2), reason('tool_use'), end], /middle of a call/],
    ['an open call with no input, and end_turn', [begin(), startCall(0), reason('end_turn')], /middle of a call/],
    ['input for no call', [begin(), json(0, '{}'), reason('tool_use'), end], /never began/],
    ['input sent as text', [begin(), startCall(0), words(0, '{}'), stop(0), reason('tool_use'), end], /call's input/],
    ['one call twice', [begin(), ...called, ...called, reason('tool_use'), end], /same call twice/],
    ['a second message', [begin(), ...called, ...answer], /second message/],
    ['an event that is no JSON', answer.toSpliced(2, 0, 'data: upstream gone\n\n'), /upstream gone/],
    ['text that is a number', answer.with(2, words(0, 7)), /`text` that is not a string/],
    ['a stream of another API', 'data: {"choices":[]}\n\ndata: [DONE]\n\n', /not a reply.*"choices"/],
    ['a cut inside the first event', 'event: message_st', /event: message_st/],
    ['an error that is only words', [begin(), 'event: error\ndata: {"error":"Try later"}\n\n'], /Try later/],
  ])('after %s', async (_, body, message) => {
    const a = spyTool('a');
    const result = await behindGateway(body, { tools: [a] }).agent.run('Go');
    expect([result.text, outcomes(result), a.runs]).toEqual(['From the API.', ['failed', 'completed'], []]);
    expect(result.llmCalls[0].error.message).toMatch(message);
  });
});

describe('a 200 that holds no reply stops the Exchange, with an error that says what came', () => {
  it.each([
    [
      'text/html',
      `<h1>Sign in</h1>${' more'.repeat(500)}`,
      'unexpected_response',
      /text\/html: <h1>Sign in.{150,200}…/,
    ],
    ['application/json', '{"choices":[]}', 'unexpected_response', /application\/json: \{"choices"/],
    ['application/json', '{"error":{"type":"billing_error","message":"No credit"}}', 'billing_error', /No credit/],
  ])('%s %#', async (type, body, code, message) => {
    const { agent, api } = behindGateway(chunked([body], type));
    const { error } = await settled(agent.run('Hi'));
    expect([error, api.requests]).toEqual([{ code, message: expect.stringMatching(message) }, []]);
  });
});

describe('an endless response is given up, and not asked for again', () => {
  const megabyte = 'x'.repeat(2 ** 20);

  it.each([
    ['one line', 'data: ', megabyte, 32],
    ['one event of many lines', '', `data: ${megabyte}\n`, 32],
    ['deltas', '', sse([words(0, megabyte)]), 128],
  ])('%s', async (_, opening, repeated, limit) => {
    let sent = 0;
    const chunk = Buffer.from(repeated);
    function* endless() {
      yield sse([begin(), startText(0), opening]);
      for (; ; sent++) yield chunk;
    }
    const { agent, api } = behindGateway(chunked(endless()));
    const { error, messages } = await settled(agent.run('Hi'));
    expect(error).toEqual({ code: 'response_too_large', message: expect.stringContaining(`${limit} MB`) });
    expect([api.requests.length, messages.length, Math.abs(sent - limit) <= 1]).toEqual([0, 1, true]);
  });
});

describe('what a server sends', () => {
  const search = { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: {} };
  const found = { type: 'web_search_tool_result', tool_use_id: 'srvtoolu_1', content: [] };

  it('is left out of the history where the API would not take it back', async () => {
    const content = [
      { ...found, tool_use_id: 'srvtoolu_0' },
      search,
      search,
      found,
      { type: 'tool_result', tool_use_id: 'srvtoolu_1', content: 'Found.' },
      { type: 'redacted_thinking' },
      { type: 'text', text: 'Hi', citations: 'none', cache_control: { type: 'ephemeral' } },
    ];
    const { messages } = await behindGateway([begin({ content, stop_reason: 'end_turn' }), end]).agent.run('Go');
    expect(messages[1].content).toEqual([search, found, { type: 'text', text: 'Hi' }]);
  });

  it('does not replace a count, a model or a container by something that is none', async () => {
    const usage = { input_tokens: '9', output_tokens: -1, cache_read_input_tokens: 1e300, iterations: [null] };
    const last = { ...reason('end_turn', usage), delta: { stop_reason: 'end_turn', container: { id: 5 } } };
    const { agent, api } = behindGateway([begin({ model: {} }), ...said, last, end], { store: memoryStore() });
    expect((await agent.run('Go', { conversationId: 'c' })).llmCalls[0]).toMatchObject({
      model: MODEL,
      usage: { inputTokens: 7, outputTokens: 1, cacheReadTokens: 0 },
    });
    await agent.run('More', { conversationId: 'c' });
    expect(api.requests[0].container).toBeUndefined();
  });

  it('can always be stored, loaded and continued, whichever fields are wrong', async () => {
    const events = [
      begin({ container: { id: 'container_1' }, stop_details: {} }),
      start(0, { type: 'thinking', thinking: '', signature: '' }),
      delta(0, { type: 'thinking_delta', thinking: 'Hmm.' }),
      delta(0, { type: 'signature_delta', signature: 'signed' }),
      ...[stop(0), start(1, search), json(1, '{}'), stop(1), start(2, found), stop(2)],
      start(3, { type: 'text', text: '', citations: [] }),
      ...[words(3, 'Look.'), delta(3, { type: 'citations_delta', citation: { type: 'char_location' } }), stop(3)],
      start(4, { ...startCall(4).content_block, caller: { type: 'direct', tool_id: undefined }, toolset_name: null }),
      ...[json(4, '{"n":1}'), stop(4)],
      reason('tool_use', { output_tokens: 3, iterations: [{ type: 'message', input_tokens: 1 }] }),
      end,
    ];
    const pathsIn = (value, path) =>
      Object.entries(value instanceof Object ? value : {}).flatMap(([key, item]) => [
        [...path, key],
        ...pathsIn(item, [...path, key]),
      ]);
    const deep = JSON.parse(`${'{"a":'.repeat(300)}1${'}'.repeat(300)}`);
    const wrong = [
      undefined,
      null,
      true,
      -1,
      0.5,
      '',
      'a b',
      '\uD800',
      '__proto__',
      'tool_result',
      [],
      [null],
      {},
      deep,
    ];
    const change = fc.tuple(fc.constantFrom(...pathsIn(events, [])), fc.constantFrom(...wrong));
    const property = fc.asyncProperty(fc.array(change, { minLength: 1, maxLength: 3 }), async (changes) => {
      const bent = JSON.parse(JSON.stringify(events));
      for (const [path, value] of changes)
        Object(path.slice(0, -1).reduce((parent, key) => parent?.[key], bent))[path.at(-1)] = structuredClone(value);
      const sent = [];
      const fetch = async (_url, { body }) => chunked([sse(sent.push(JSON.parse(body)) === 1 ? bent : answer)]);
      const { agent, api } = behindGateway([], { tools: [spyTool('a')], store: memoryStore() });
      const gated = agent.with({ client: api.client.withOptions({ fetch }) });
      const { messages, llmCalls } = await settled(gated.run('Go', { conversationId: 'c' }));
      expect((await gated.load('c')).messages).toEqual(messages);
      expect((await gated.run('More', { conversationId: 'c' })).text).toBe(TEXT);
      expect(sent.map((request) => findViolation(request.messages))).toEqual(sent.map(() => undefined));
      expect(JSON.stringify([sent, llmCalls])).not.toContain('\\ud800');
      expect(resultsIn(messages).length).toBeLessThanOrEqual(1);
    });
    await fc.assert(property, { seed: 1, numRuns: Number(process.env.CASES ?? 400) });
  });
});

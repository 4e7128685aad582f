import { PassThrough } from 'node:stream';
import fc from 'fast-check';
import { defineTool, memoryStore, toolResult } from 'turnchart';
import { mcpTools } from 'turnchart/mcp';
import { gate } from 'turnchart/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { linesOf, TOO_LONG } from '../../src/cli/json-stream/lines.ts';
import { serve } from '../../src/cli/json-stream/serve.ts';
import { never, resultsIn, scripted, spyTool } from '../support/agent.ts';
import { CHOOSE, IDENTIFY, REFUND, returnsAgent } from '../workflow/returns.ts';

function connect(agent, options = {}) {
  const input = new PassThrough();
  const stopper = new AbortController();
  const lines = [];
  const send = (line) => lines.push(JSON.parse(JSON.stringify(line)));
  const served = serve(agent, { input, send, signal: stopper.signal }, { version: '1.2.3', ...options });
  const all = (type) => lines.filter((line) => line.type === type);
  const write = (...items) => input.write(items.map((item) => `${JSON.stringify(item)}\n`).join(''));
  return {
    input,
    lines,
    stopper,
    served,
    all,
    write,
    say: (id, content = `Prompt ${id}`) => write({ type: 'message', msg_id: id, content }),
    async nth(type, count = 1) {
      await expect.poll(() => all(type).length, { interval: 2, timeout: 20_000 }).toBeGreaterThanOrEqual(count);
      return all(type)[count - 1];
    },
    end() {
      input.end();
      return served;
    },
  };
}

const gated = (name = 'pay') => spyTool(name, { needsApproval: true });
const stops = (host) => host.all('stream_end').map((line) => [line.msg_id, line.stop_reason]);

test('a message is told from stream_start to stream_end, with cached tokens counted as input', async () => {
  const usage = { input_tokens: 10, cache_read_input_tokens: 800, cache_creation_input_tokens: 200, output_tokens: 7 };
  const host = connect(scripted([{ content: [{ thinking: 'Hm' }, 'Hi'], usage }]).agent);
  host.say('m1');
  await host.end();
  expect(host.lines.map(({ type }) => type).join(' ')).toBe(
    'ready stream_start turn_start turn_end turn_start llm_call_start thinking text_delta llm_call_end turn_end stream_end',
  );
  expect(host.lines.slice(1).every((line) => line.msg_id === 'm1')).toBe(true);
  expect(host.lines.at(-1)).toEqual({
    type: 'stream_end',
    msg_id: 'm1',
    usage: { input_tokens: 1010, output_tokens: 7, cache_read_tokens: 800, cache_write_tokens: 200 },
    stop_reason: 'end_turn',
    turns: 1,
    text: 'Hi',
  });
});

test.each([
  ['in memory', {}],
  ["in the agent's own store", { store: memoryStore() }],
])('a second message waits for the first, and continues its history %s', async (_, options) => {
  const held = gate();
  const { agent, api } = scripted([[held, 'One'], 'Two'], options);
  const host = connect(agent);
  host.say('m1');
  host.say('m2');
  host.write({ type: 'ping' });
  await host.nth('pong');
  expect(host.all('stream_start')).toHaveLength(1);
  held.open();
  await host.end();
  expect(api.requests[1].messages).toHaveLength(3);
  expect(new Set(host.all('stream_end').map((line) => line.conversation_id)).size).toBe(1);
});

test('stop cancels the running tool and ends that message, and the next one runs', async () => {
  const host = connect(scripted([[{ tool: 'hang' }], 'Next'], { tools: [spyTool('hang', { run: never })] }).agent);
  host.write({ type: 'stop' });
  host.say('m1');
  host.say('m2');
  await host.nth('tool_running');
  host.write({ type: 'stop' });
  await host.end();
  expect(host.all('tool_cancelled')).toMatchObject([{ msg_id: 'm1', outcome: 'interrupted' }]);
  expect(stops(host)).toEqual([
    ['m1', 'aborted'],
    ['m2', 'end_turn'],
  ]);
});

test('a stop right behind its message still gets a stream_end', async () => {
  const host = connect(scripted(() => [{ fault: 'stall' }]).agent);
  host.write({ type: 'message', msg_id: 'm1', content: 'Go' }, { type: 'stop' });
  await host.end();
  expect(stops(host)).toEqual([['m1', 'aborted']]);
});

test('parallel requests are answered in any order, and a denial reaches the model', async () => {
  const pay = gated();
  const calls = [1, 2].map((n) => ({ tool: 'pay', id: `t${n}`, input: { n } }));
  const { agent, api } = scripted([calls, 'Done'], { tools: [pay] });
  const host = connect(agent);
  host.say('m1');
  expect(await host.nth('tool_request', 2)).toEqual({
    type: 'tool_request',
    msg_id: 'm1',
    call_id: 't2',
    tool: { name: 'pay', category: 'exec', args: { n: 2 }, description: 'pay {"n":2}' },
  });
  host.write(
    { type: 'tool_approve', call_id: 't2', scope: 'once' },
    { type: 'tool_deny', call_id: 't1', reason: 'No!' },
  );
  await host.end();
  expect(pay.runs.map(({ input }) => input.n)).toEqual([2]);
  expect(host.all('tool_result')).toMatchObject([{ call_id: 't2', status: 'success', output: 'pay done' }]);
  expect(host.all('tool_cancelled')).toMatchObject([{ call_id: 't1', reason: expect.stringContaining('No!') }]);
  expect(JSON.stringify(resultsIn(api.requests[1].messages)[0])).toContain('No!');
});

test('"always" covers later calls of that tool, and of no other', async () => {
  const [pay, wipe] = [gated(), gated('wipe')];
  const script = [[{ tool: 'pay', id: 't1' }], [{ tool: 'pay' }], [{ tool: 'wipe' }], 'Done'];
  const host = connect(scripted(script, { tools: [pay, wipe] }).agent);
  host.say('m1');
  await host.nth('tool_request');
  host.write({ type: 'tool_approve', call_id: 't1', scope: 'always' });
  expect((await host.nth('tool_request', 2)).tool.name).toBe('wipe');
  await host.end();
  expect([pay.runs.length, wipe.runs.length]).toEqual([2, 0]);
});

test('after the end of input, approvals are denied and queued messages finish', async () => {
  const pay = gated();
  const host = connect(scripted([[{ tool: 'pay' }], 'One', [{ tool: 'pay' }], 'Two'], { tools: [pay] }).agent);
  host.say('m1');
  host.say('m2');
  await host.nth('tool_request');
  await host.end();
  expect(pay.runs).toEqual([]);
  expect(host.all('stream_end').map(({ text }) => text)).toEqual(['One', 'Two']);
});

test("a sub-agent's text is withheld, and its approval reaches the host", async () => {
  const pay = gated();
  const helper = scripted([[{ tool: 'pay', id: 'inner' }], 'Inner'], { tools: [pay] }).agent;
  const script = [[{ tool: 'helper', id: 'outer', input: { prompt: 'Pay' } }], 'Outer'];
  const host = connect(scripted(script, { tools: [helper.asTool({ name: 'helper', description: 'Helps' })] }).agent);
  host.say('m1');
  expect(await host.nth('tool_request')).toMatchObject({ call_id: 'inner', parent_call_id: 'outer' });
  host.write({ type: 'tool_approve', call_id: 'inner' });
  await host.end();
  expect(pay.runs).toHaveLength(1);
  expect(host.all('text_delta').map(({ text }) => text)).toEqual(['Outer']);
});

test("a tool's failure and a tool's image each have their form", async () => {
  const image = { type: 'image', source: { type: 'base64', media_type: 'image/gif', data: 'R0lGODlhAQABAAAAACw=' } };
  const tools = [spyTool('a', { run: () => Promise.reject(new Error('Boom')) }), spyTool('b', { run: () => [image] })];
  const host = connect(scripted([[{ tool: 'a' }], [{ tool: 'b' }], 'Done'], { tools }).agent);
  host.say('m1');
  await host.end();
  expect(host.all('tool_result')).toMatchObject([
    { status: 'error', output: expect.stringContaining('Boom'), output_type: 'text' },
    { status: 'success', output: image.source.data, output_type: 'image' },
  ]);
});

test.each([
  [529, true],
  [401, false],
])('a %i is an error with retryable %s, and the next message works', async (status, retryable) => {
  const host = connect(scripted([{ status }, 'Fine'], { retry: { attempts: 1 } }).agent);
  host.say('m1');
  host.say('m2');
  await host.end();
  expect(host.all('error')).toMatchObject([{ msg_id: 'm1', error: { retryable } }]);
  expect(stops(host).flat()).toEqual(['m1', 'error', 'm2', 'end_turn']);
});

test('a message that overflows the context does not stay in the history', async () => {
  const { agent, api } = scripted([{ status: 400, message: 'prompt is too long' }, 'Fine']);
  const host = connect(agent);
  host.say('m1');
  host.say('m2');
  await host.end();
  expect(stops(host).flat()).toEqual(['m1', 'context_overflow', 'm2', 'end_turn']);
  expect(api.requests[1].messages).toHaveLength(1);
});

test.each([
  ['{oops', 'not JSON'],
  [Buffer.from([0x22, 0xff, 0x22]), 'UTF-8'],
  ['null', 'must be an object'],
  ['{"type":"constructor"}', 'not supported'],
  ['{"type":"set_mode","mode":"yolo"}', 'set_mode'],
  ['{"type":"message","content":"Hi"}', 'msg_id'],
  ['{"type":"message","msg_id":"m"}', 'content'],
  ['{"type":"message","msg_id":"m","content":" "}', 'blank'],
  ['{"type":"message","msg_id":"m","content":"Hi","files":["a.png"]}', 'files'],
  ['{"type":"tool_approve","call_id":"t","scope":"forever"}', 'scope'],
  ['{"type":"tool_deny","call_id":"t"}', 'awaits approval'],
  ['{"type":"provide_result","call_id":"t","output":null}', 'awaits a result'],
  ['{"type":"provide_result","call_id":"t"}', 'either'],
  ['{"type":"provide_result","call_id":"t","output":1,"error":"No"}', 'either'],
  ['{"type":"workflow_event","event":"confirmed"}', 'event'],
])('the line %s gets a protocol_error, and the next is served', async (line, cause) => {
  const host = connect(scripted([]).agent);
  host.input.write(line);
  host.input.write('\n{"type":"ping"}\n');
  await host.end();
  expect(host.lines.slice(1)).toMatchObject([
    { type: 'error', error: { code: 'protocol_error', message: expect.stringContaining(cause), retryable: false } },
    { type: 'pong' },
  ]);
});

test('a BOM, CRLF, blank lines, split characters and no last newline read like clean input', async () => {
  const { agent, api } = scripted(['Hi']);
  const host = connect(agent);
  const text = '\ufeff{"type":"ping"}\r\n\r\n{"type":"message","msg_id":"m1","content":"é\u2028😀"}';
  for (const byte of Buffer.from(text)) await new Promise((resolve) => host.input.write(Uint8Array.of(byte), resolve));
  await host.end();
  expect([host.all('pong').length, host.all('error')]).toEqual([1, []]);
  expect(JSON.stringify(api.requests[0].messages)).toContain('é\u2028😀');
});

test('lines are the same however the bytes are cut, and each long one is reported once', async () => {
  const property = fc.asyncProperty(fc.array(fc.string({ unit: fc.constantFrom('a', 'b', '\n') })), async (chunks) => {
    const read = [];
    const bytes = chunks.map((chunk) => Buffer.from(chunk));
    for await (const line of linesOf(bytes, 3)) read.push(line === TOO_LONG ? line : String(line));
    const expected = chunks.join('').split('\n');
    expect(read).toEqual(expected.map((line) => (line.length > 3 ? TOO_LONG : line)));
  });
  await fc.assert(property, { seed: 7 });
});

test('a full queue refuses more, and a shutdown ends every queued message without running it', async () => {
  const { agent, api } = scripted([[{ text: ['Hi', { fault: 'stall' }] }]]);
  const host = connect(agent);
  for (let n = 1; n <= 1001; n++) host.say(`m${n}`);
  expect(await host.nth('error')).toMatchObject({ msg_id: 'm1001', error: { code: 'protocol_error' } });
  await host.nth('text_delta');
  host.stopper.abort();
  await host.served;
  expect(host.all('stream_end').filter((line) => line.stop_reason === 'aborted')).toHaveLength(1000);
  expect(api.requests).toHaveLength(1);
});

test('a resumed conversation asks the host for its pending approval', async () => {
  const pay = gated();
  const { agent } = scripted([[{ tool: 'pay', id: 't1' }], 'Paid'], { tools: [pay], store: memoryStore() });
  await agent.run('Pay', { conversationId: 'c1' });
  const host = connect(agent, { conversationId: 'c1', resume: 'c1' });
  await host.nth('tool_request');
  host.write({ type: 'tool_approve', call_id: 't1' });
  await host.end();
  expect(pay.runs).toHaveLength(1);
  expect(stops(host)).toEqual([['resume', 'end_turn']]);
});

test('discarded text ends with a notice, which a host that takes the text back never shows', async () => {
  const host = connect(scripted([{ status: 529 }, [{ text: ['Hel', { fault: 'disconnect' }] }], 'Hello']).agent);
  host.say('m1');
  await host.end();
  const told = host.lines.flatMap(({ type, text, discarded }) =>
    type === 'text_delta' ? [text] : type === 'llm_call_end' ? [discarded] : [],
  );
  expect(told).toEqual([true, 'Hel', '\n\n(The text above was discarded.)\n\n', true, 'Hello', false]);
});

test('stream_end comes for an output that plain JSON cannot hold', async () => {
  const output = z.object({
    cents: z.string().transform(BigInt),
    tags: z.array(z.string()).transform((tags) => new Set(tags)),
  });
  const host = connect(scripted(['{"cents":"12","tags":["a"]}'], { output }).agent);
  host.say('m1');
  await host.end();
  expect(host.lines.at(-1)).toMatchObject({ type: 'stream_end', output: { cents: '12', tags: ['a'] } });
});

test("with adopt, a message moves the conversation to this agent's system prompt", async () => {
  const { agent, api } = scripted(['One', 'Two'], { store: memoryStore(), system: 'Old' });
  await agent.run('Go', { conversationId: 'c' });
  const host = connect(agent.with({ system: 'New' }), { conversationId: 'c', adopt: true });
  host.say('m1');
  await host.end();
  expect(api.requests[1].system).toMatchObject([{ text: 'New' }]);
});

test("ready has each of aionrs' capabilities, and the one mode that it names can be set", async () => {
  const host = connect(scripted([]).agent);
  host.write({ type: 'set_mode', mode: 'default' });
  await host.end();
  const capabilities = {
    ...{ tool_approval: true, image_input: 'supported', thinking: true, effort: false, effort_levels: [] },
    ...{ modes: ['default'], current_mode: 'default', mcp: false, workflow: false },
  };
  expect(host.lines).toMatchObject([
    { type: 'ready', capabilities },
    { type: 'config_changed', capabilities },
  ]);
});

test('the capabilities follow the agent', async () => {
  const listing = async () => ({ tools: [{ name: 'read', inputSchema: { type: 'object' } }] });
  const tools = await mcpTools({
    callTool: never,
    request: listing,
    listTools: listing,
    getServerCapabilities: () => ({ tools: {} }),
  });
  const host = connect(scripted([], { tools, model: 'another-model' }).agent);
  await host.end();
  expect(host.lines[0].capabilities).toMatchObject({ mcp: true, image_input: 'unknown' });
});

const count = defineTool({ name: 'count', description: 'Asks', input: z.object({}), output: z.number() });
const COUNTING = [[{ tool: 'count', id: 'n' }], 'Counted'];

test.each([false, true])('a call waits until the host gives a valid result (nested: %s)', async (isNested) => {
  const inner = scripted(COUNTING, { tools: [count] }).agent;
  const tools = [inner.asTool({ name: 'helper', description: 'Helps' })];
  const outer = scripted([[{ tool: 'helper', id: 'h', input: { prompt: 'Count' } }], 'Done'], { tools }).agent;
  const host = connect(isNested ? outer : inner);
  host.say('m1');
  const request = await host.nth('result_request');
  expect(request).toMatchObject({ call_id: 'n', tool: { name: 'count', args: {} }, output_schema: { type: 'number' } });
  expect(request.parent_call_id).toBe(isNested ? 'h' : undefined);
  host.write({ type: 'provide_result', call_id: 'n', output: 'many' });
  expect(await host.nth('result_refused')).toMatchObject({ call_id: 'n', problem: expect.stringContaining('number') });
  host.write({ type: 'provide_result', call_id: 'n', output: 3, error: null });
  await host.end();
  expect(host.all('tool_result')[0]).toMatchObject({ call_id: 'n', status: 'success', output: '3' });
  expect(host.all('sub_agent_usage').map(({ raw_usage }) => raw_usage.output_tokens > 0)).toEqual(
    isNested ? [true, true] : [],
  );
});

test('when the host has left, a call that waits fails, or suspends a stored conversation for the next host', async () => {
  const alone = connect(scripted(COUNTING, { tools: [count] }).agent);
  alone.say('m1');
  await alone.end();
  expect([alone.all('tool_result')[0].status, stops(alone)]).toEqual(['error', [['m1', 'end_turn']]]);

  const { agent } = scripted(COUNTING, { tools: [count], store: memoryStore() });
  const first = connect(agent, { conversationId: 'c' });
  first.say('m1');
  await first.nth('result_request');
  await first.end();
  const second = connect(agent, { conversationId: 'c', resume: 'c' });
  expect((await second.nth('result_request')).output_schema).toEqual({ type: 'number' });
  second.write({ type: 'provide_result', call_id: 'n', output: 3 });
  await second.end();
  expect([...stops(first), ...stops(second)]).toEqual([
    ['m1', 'suspended'],
    ['resume', 'end_turn'],
  ]);
});

test("a result's data, server tools, citations and the API's own usage are told", async () => {
  const page = { url: 'https://example.com/hats', title: 'Hats' };
  const citations = [{ type: 'web_search_result_location', ...page, cited_text: 'Hats', encrypted_index: 'x' }];
  const search = { serverTool: 'web_search', input: { query: 'hats' } };
  const chart = spyTool('chart', { run: () => toolResult({ content: 'Shown', data: { points: [1] } }) });
  const script = [
    [{ tool: 'chart' }],
    [search, 'Half', { fault: 'error' }],
    [
      { ...search, result: [page] },
      { text: 'Yes', citations },
    ],
  ];
  const host = connect(scripted(script, { tools: [chart, { type: 'web_search_20250305', name: 'web_search' }] }).agent);
  host.say('m1');
  await host.end();
  expect(host.all('tool_result')[0]).toMatchObject({ output: 'Shown', metadata: { points: [1] } });
  expect(host.lines.filter(({ server }) => server)).toMatchObject([
    { type: 'tool_running', msg_id: 'm1', tool_name: 'web_search', args: { query: 'hats' } },
    { type: 'tool_cancelled', outcome: 'discarded' },
    { type: 'tool_running' },
    { type: 'tool_result', tool_name: 'web_search', output: 'Hats <https://example.com/hats>', content: [page] },
  ]);
  expect(host.all('llm_call_end').at(-1)).toMatchObject({
    citations,
    raw_usage: { server_tool_use: { web_search_requests: 1 } },
  });
});

test.each([
  ['in memory', {}],
  ['in a store', { store: memoryStore() }],
])("a host's events reach the workflow in order with its other lines, %s", async (_, options) => {
  const { agent, refund } = returnsAgent([[IDENTIFY, CHOOSE], 'Sure?', [REFUND], 'No'], options, {
    needsApproval: true,
  });
  const host = connect(agent, { workflowInput: { shop: 'Hats' } });
  const event = (type, id) => ({ type: 'workflow_event', event: { type }, event_id: id });
  host.write(event('confirmed', 'too soon'));
  host.say('m1');
  const first = await host.nth('stream_end');
  expect(first.workflow).toMatchObject({ value: 'confirming', context: { shop: 'Hats' } });
  expect('conversation_id' in first).toBe('store' in options);
  host.write(event('withdrawn', 'unwanted'), event('refund.done', 'forged'), event('confirmed', 'idle'));
  host.say('m2');
  const { call_id } = await host.nth('tool_request');
  host.write(event('withdrawn', 'running'), { type: 'tool_approve', call_id });
  await host.end();
  expect(host.all('workflow_event_result')).toMatchObject([
    { event_id: 'too soon', taken: false, problem: expect.stringContaining('first message') },
    { event_id: 'unwanted', taken: false },
    { event_id: 'forged', taken: false, problem: expect.stringContaining('belongs to a tool') },
    { event_id: 'idle', taken: true },
    { event_id: 'running', taken: true },
  ]);
  expect(host.all('workflow_changed').slice(-2)).toMatchObject([
    { msg_id: null, event: { type: 'confirmed' }, workflow: { value: 'ready' } },
    { msg_id: 'm2', event: { type: 'withdrawn' }, workflow: { value: 'confirming' } },
  ]);
  expect(refund.runs).toEqual([]);
});

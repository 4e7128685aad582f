import { Client as Client2 } from '@modelcontextprotocol/client';
import { Client as Client1 } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { mcpTools } from 'turnchart/mcp';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { collect, deferred, never, resultsIn, scripted, tick } from '../support/agent.ts';

const INFO = { name: 'test', version: '1.0.0' };
const text = (words) => ({ type: 'text', text: words });
const listed = (name, more = {}) => ({ name, inputSchema: { type: 'object' }, ...more });
const namesOf = (tools) => tools.map(({ name }) => name);
const string = { type: 'string' };

/** Runs one tool turn, and gives its results. */
async function callAll(tools, calls) {
  const { agent, api } = scripted([calls, 'Done.'], { tools });
  return { results: resultsIn((await agent.run('Go')).messages), api };
}

describe.each([
  ['1.x', Client1],
  ['2.x', Client2],
])('with the %s client', (_, Client) => {
  async function connect(list, answer = () => ({ content: [text('ok')] })) {
    const server = new Server(INFO, { capabilities: list ? { tools: {} } : {} });
    const calls = [];
    if (list) {
      server.setRequestHandler(ListToolsRequestSchema, ({ params }) =>
        Array.isArray(list) ? { tools: list } : list(params?.cursor),
      );
      server.setRequestHandler(CallToolRequestSchema, ({ params }, extra) => {
        calls.push([params.name, params.arguments]);
        return answer(params, extra);
      });
    }
    const [near, far] = InMemoryTransport.createLinkedPair();
    const client = new Client(INFO);
    await Promise.all([server.connect(far), client.connect(near)]);
    onTestFinished(() => client.close());
    return { client, calls };
  }

  async function resultFor(answer) {
    const { client } = await connect([listed('t')], answer);
    return (await callAll(await mcpTools(client), [{ tool: 't' }])).results[0];
  }

  test('every page of the list is read', async () => {
    const { client } = await connect((page = '0') => ({
      tools: [listed(`t${page}`)],
      nextCursor: page === '2' ? undefined : String(Number(page) + 1),
    }));
    expect(namesOf(await mcpTools(client))).toEqual(['t0', 't1', 't2']);
  });

  test('a list that never ends is refused', async () => {
    const { client } = await connect(() => ({ tools: [], nextCursor: 'again' }));
    await expect(mcpTools(client)).rejects.toThrow('had not ended after 1000 pages');
  });

  test('a signal stops the listing', async () => {
    const controller = new AbortController();
    const { client } = await connect(() => {
      controller.abort(new Error('enough'));
      return never();
    });
    await expect(mcpTools(client, { signal: controller.signal })).rejects.toThrow('enough');
  });

  test('a server without tools gives none, and a wrong argument is named', async () => {
    const { client } = await connect(undefined);
    expect(await mcpTools(client)).toEqual([]);
    await expect(mcpTools(new Client(INFO))).rejects.toThrow('not connected');
    await expect(mcpTools({})).rejects.toThrow('must be a Client');
    await expect(mcpTools(client, { polcy: {} })).rejects.toThrow('polcy');
  });

  test('names become legal and distinct in any order, and each reaches its own tool', async () => {
    const names = ['fs.read', 'fs/read', 'fs_read', 'a b', '读', '写', `${'x'.repeat(130)}1`, `${'x'.repeat(130)}2`];
    const { client, calls } = await connect(names.map((name) => listed(name)));
    const tools = await mcpTools(client);
    expect(namesOf(tools).slice(2, 4)).toEqual(['fs_read', 'a_b']);
    await callAll(
      tools,
      tools.map(({ name }) => ({ tool: name })),
    );
    expect(calls.map(([name]) => name)).toEqual(names);
    const reversed = await connect(names.toReversed().map((name) => listed(name)));
    expect(namesOf(await mcpTools(reversed.client))).toEqual(namesOf(tools).toReversed());
    expect(namesOf(await mcpTools(client, { prefix: 'disk' }))).toContain('disk_a_b');
  });

  test('an abort cancels the call on the server', async () => {
    const started = deferred();
    const { client } = await connect([listed('slow')], (_, { signal }) => {
      started.resolve(signal);
      return never();
    });
    const exchange = scripted([[{ tool: 'slow' }]], { tools: await mcpTools(client) }).agent.start('Go');
    const signal = await started.promise;
    exchange.abort();
    expect((await exchange.result).stopReason).toBe('aborted');
    await vi.waitFor(() => expect(signal.aborted).toBe(true));
  });

  test("a policy's timeout outlasts the client's own minute", async () => {
    const [started, finish] = [deferred(), deferred()];
    const { client } = await connect([listed('slow')], () => {
      started.resolve();
      return finish.promise;
    });
    const tools = await mcpTools(client, { policy: { slow: { timeoutMs: 300_000 } } });
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => vi.useRealTimers());
    const running = callAll(tools, [{ tool: 'slow' }]);
    await started.promise;
    await vi.advanceTimersByTimeAsync(120_000);
    finish.resolve({ content: [text('late')] });
    expect((await running).results[0].content).toEqual([text('late')]);
  });

  test('progress becomes events', async () => {
    const { client } = await connect([listed('t')], async ({ _meta }, { sendNotification }) => {
      const params = { progressToken: _meta.progressToken, progress: 1, total: 2, message: 'half' };
      await sendNotification({ method: 'notifications/progress', params });
      await tick();
      return { content: [] };
    });
    const exchange = scripted([[{ tool: 't' }], 'Done.'], { tools: await mcpTools(client) }).agent.start('Go');
    const events = collect(exchange);
    expect(resultsIn((await exchange.result).messages)[0].content).toBe('(no output)');
    expect(events.find(({ type }) => type === 'tool_progress').progress).toEqual({
      progress: 1,
      total: 2,
      message: 'half',
    });
  });

  test('images and resources reach the model, and what it cannot read is named', async () => {
    const data = Buffer.from('é,1').toString('base64');
    const { content } = await resultFor(() => ({
      content: [
        { type: 'image', data, mimeType: 'image/png', annotations: { priority: 1 } },
        { type: 'image', data, mimeType: 'image/bmp' },
        { type: 'audio', data, mimeType: 'audio/wav' },
        { type: 'resource_link', uri: 'file:///a', name: 'a', description: 'The first' },
        { type: 'resource', resource: { uri: 'file:///b', text: 'bee' } },
        { type: 'resource', resource: { uri: 'file:///c', blob: data, mimeType: 'application/pdf' } },
        { type: 'resource', resource: { uri: 'file:///d', blob: data, mimeType: 'text/csv; charset=utf-8' } },
      ],
    }));
    expect(content).toEqual([
      { type: 'image', source: { type: 'base64', media_type: 'image/png', data } },
      text('[image/bmp left out: the model cannot read it]'),
      text('[audio/wav left out: the model cannot read it]'),
      text('Resource a at file:///a: The first'),
      text('Resource file:///b:'),
      text('bee'),
      text('Resource file:///c:'),
      { type: 'document', source: { type: 'base64', media_type: 'application/pdf', data } },
      text('Resource file:///d:'),
      text('é,1'),
    ]);
  });

  test.each([
    ['alone', [], { a: 1 }, ['{"a":1}']],
    ['beside a summary', ['Found 1'], { a: 1 }, ['Found 1', '{"a":1}']],
    ['repeated as JSON text', ['{ "a": 1, "b": 2 }'], { a: 1, b: 2 }, ['{ "a": 1, "b": 2 }']],
    ['that wraps the text', ['hi'], { result: 'hi' }, ['hi']],
  ])('structured content %s is sent once', async (_, texts, structuredContent, expected) => {
    const { content } = await resultFor(() => ({ content: texts.map(text), structuredContent }));
    expect(content).toEqual(expected.map(text));
  });

  test.each([
    ['isError', () => ({ isError: true, content: [text('No such row')] }), 'No such row'],
    ['an empty isError', () => ({ isError: true, content: [] }), 'gave no reason'],
    ['a protocol error', () => Promise.reject(new Error('Database down')), 'Database down'],
  ])('%s becomes an error result', async (_, answer, words) => {
    expect(await resultFor(answer)).toMatchObject({ is_error: true, content: expect.stringContaining(words) });
  });

  const DRAFT_7 = 'http://json-schema.org/draft-07/schema#';
  test.each([
    ['a plain object', { properties: { a: string }, required: ['a'] }, { a: 'x' }, { a: 1 }],
    ['a default, which stays unfilled', { properties: { a: { ...string, default: 'x' } } }, {}, { a: 1 }],
    ['no type', { type: undefined, properties: { a: { properties: { b: string } } } }, { a: {} }, { a: { b: 1 } }],
    ['a union at the top', { anyOf: [{ required: ['a'] }, { required: ['b'] }] }, { b: 1 }, { c: 1 }],
    ['a $ref at the top', { $ref: '#/$defs/A', $defs: { A: { required: ['a'] } } }, { a: 1 }, {}],
    ['a $ref to a sibling', { properties: { a: string, b: { $ref: '#/properties/a' } } }, { b: 'x' }, { b: 1 }],
    ['a conditional', { if: { required: ['a'] }, else: { required: ['b'] } }, { a: 1 }, {}],
    ['not', { properties: { a: { not: string } } }, { a: 1 }, { a: 'x' }],
    ['a draft-7 tuple', { $schema: DRAFT_7, properties: { a: { items: [string] } } }, { a: ['x', 1] }, { a: [1] }],
    ['a loose pattern', { properties: { a: { pattern: '^[\\w-.\\_]+\\@\\.$' } } }, { a: 'a-b@.' }, { a: 'a-b@x' }],
    ['an unknown format', { properties: { a: { ...string, format: 'int64' } } }, { a: '1' }, { a: 1 }],
    ['a field that the API refuses', { properties: { $top: string }, required: ['$top'] }, { $top: 'x' }, {}],
    ['a field named like a keyword', { properties: { type: string, id: string } }, { id: 'x' }, { type: 1 }],
  ])('a schema with %s lets through only valid input', async (_, schema, good, bad) => {
    const { client, calls } = await connect([{ name: 't', inputSchema: { type: 'object', ...schema } }]);
    const { results, api } = await callAll(await mcpTools(client), [
      { tool: 't', input: bad },
      { tool: 't', input: good },
    ]);
    expect(results.map(({ is_error }) => is_error)).toEqual([true, undefined]);
    expect(calls).toEqual([['t', good]]);
    expect(JSON.stringify(api.requests[0].tools[0].input_schema)).not.toMatch(/\$top|"items":\[|\$schema/);
  });

  test('a schema that the API would refuse is told in full beside an outline', async () => {
    const inputSchema = {
      type: 'object',
      oneOf: [{ properties: { id: string } }, { $ref: '#/$defs/Many' }],
      $defs: { Many: { properties: { id: { type: 'array' }, limit: { type: 'integer' } } } },
    };
    const [{ definition }] = await mcpTools(
      (await connect([{ name: 't', description: 'Finds.', inputSchema }])).client,
    );
    expect(definition.input_schema.properties).toEqual({
      id: { type: ['string', 'array'] },
      limit: { type: 'integer' },
    });
    expect(JSON.parse(definition.description.split('Schema: ')[1])).toEqual(inputSchema);
  });

  test('a tool whose input cannot be checked is left out with a reason, and the others stay', async () => {
    const taking = (name, a) => ({ name, inputSchema: { type: 'object', properties: { a } } });
    const { client } = await connect([
      listed('good', { outputSchema: { type: 'object', properties: { a: { $ref: '#/nowhere' } } } }),
      listed('good'),
      { name: 'bare' },
      { name: 'scalar', inputSchema: string },
      taking('dangling', { $ref: '#/$defs/Gone' }),
      taking('python', { pattern: '(?P<x>a)' }),
      taking('int', { type: 'int' }),
      taking('draft3', { required: true }),
      listed('task', { execution: { taskSupport: 'required' } }),
    ]);
    const skipped = {};
    const tools = await mcpTools(client, { onSkip: ({ name, reason }) => Object.assign(skipped, { [name]: reason }) });
    expect(namesOf(tools)).toEqual(['good']);
    expect((await callAll(tools, [{ tool: 'good' }])).results[0].content).toEqual([text('ok')]);
    const reasons = {
      good: 'its name',
      bare: 'inputSchema',
      scalar: 'not an object',
      dangling: 'Gone',
      python: 'pattern',
      int: '"int"',
      draft3: 'required',
      task: 'task',
    };
    for (const [name, words] of Object.entries(reasons)) expect(skipped[name]).toContain(words);

    const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    await mcpTools(client, { policy: { '*': false, int: {} } });
    expect(warn.mock.calls).toEqual([[expect.stringContaining('"int" was left out')]]);
  });

  const HINTED = [
    listed('read', { annotations: { readOnlyHint: true } }),
    listed('put', { annotations: { idempotentHint: true } }),
    listed('send'),
  ];
  const flagsOf = (tools) =>
    tools.map((tool) => ['readOnly', 'idempotent', 'exclusive', 'needsApproval'].filter((flag) => tool[flag]).join());

  test.each([
    [{}, ['exclusive', 'exclusive', 'exclusive']],
    [{ trustAnnotations: true }, ['readOnly', 'idempotent,exclusive', 'exclusive']],
    [{ trustAnnotations: true, policy: { read: { readOnly: false }, put: false } }, ['exclusive', 'exclusive']],
    [{ policy: { '*': false, read: { readOnly: true } } }, ['readOnly']],
    [
      { policy: { '*': { needsApproval: true }, read: { needsApproval: false }, put: { exclusive: false } } },
      ['exclusive', 'needsApproval', 'exclusive,needsApproval'],
    ],
  ])('the options %j give the policies %j', async (options, expected) => {
    expect(flagsOf(await mcpTools((await connect(HINTED)).client, options))).toEqual(expected);
  });

  test.each([
    [false, 1],
    [true, 2],
  ])('with trustAnnotations %s, %i read-only calls run at once', async (trustAnnotations, expected) => {
    let [running, most] = [0, 0];
    const { client } = await connect(HINTED, async () => {
      most = Math.max(most, ++running);
      for (let turn = 0; turn < 20; turn++) await tick();
      running--;
      return { content: [] };
    });
    await callAll(await mcpTools(client, { trustAnnotations }), [{ tool: 'read' }, { tool: 'read' }]);
    expect(most).toBe(expected);
  });

  test("a field that is undefined in a tool's policy leaves the gate of '*' in place", async () => {
    const { client, calls } = await connect(HINTED);
    const tools = await mcpTools(client, {
      policy: { '*': { needsApproval: true }, send: { needsApproval: undefined } },
    });
    await scripted([[{ tool: 'send' }], 'Done.'], { tools }).agent.run('Go', { onApproval: () => false });
    expect(calls).toEqual([]);
  });

  test('a deferred tool is not loaded until a search finds it, and then runs', async () => {
    const { client, calls } = await connect([listed('a'), listed('b')]);
    const deferredTools = await mcpTools(client, { policy: { '*': { params: { defer_loading: true } } } });
    const search = { type: 'tool_search_tool_regex_20251119', name: 'tool_search_tool_regex' };
    const { api } = await callAll(
      [...deferredTools, search],
      [{ serverTool: search.name, result: ['b'] }, { tool: 'b' }],
    );
    expect(api.requests.map(({ offered }) => offered.toSorted())).toEqual([[search.name], ['b', search.name]]);
    expect(calls).toEqual([['b', {}]]);
  });

  test("a policy's params reach the definition, over those of '*'", async () => {
    const tools = await mcpTools((await connect(HINTED)).client, {
      policy: {
        '*': { params: { defer_loading: true } },
        read: { params: { defer_loading: false } },
        put: { params: { strict: true } },
      },
    });
    expect(tools.map(({ definition }) => definition)).toMatchObject([
      { defer_loading: false },
      { defer_loading: true, strict: true, input_schema: { additionalProperties: false } },
      { defer_loading: true },
    ]);
  });

  test.each([
    [{ send: { description: 'Sends' } }, 'no option `description`'],
    [{ send: { run() {} } }, 'no option `run`'],
    [{ send: { params: { deferLoading: true } } }, 'no option `deferLoading`'],
    [{ '*': { timeoutMs: '5' }, read: false, put: false, send: false }, '`timeoutMs` must be'],
  ])('the policy %j is refused, as it would have no effect', async (policy, message) => {
    await expect(mcpTools((await connect(HINTED)).client, { policy })).rejects.toThrow(message);
  });

  test('a denied call never reaches the server, and a misspelt policy is refused', async () => {
    const { client, calls } = await connect(HINTED);
    const tools = await mcpTools(client, { policy: { send: { needsApproval: ({ to }) => to !== 'me' } } });
    const sends = ['me', 'all'].map((to) => ({ tool: 'send', input: { to } }));
    await scripted([sends, 'Done.'], { tools }).agent.run('Go', { onApproval: () => false });
    expect(calls).toEqual([['send', { to: 'me' }]]);
    await expect(mcpTools(client, { policy: { sned: { needsApproval: true } } })).rejects.toThrow('"sned"');
    await expect(mcpTools(client, { policy: { send: { needApproval: true } } })).rejects.toThrow('needApproval');
  });
});

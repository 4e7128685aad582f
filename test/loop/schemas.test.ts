import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { betaTool } from '@anthropic-ai/sdk/helpers/beta/json-schema';
import { mcpTool } from '@anthropic-ai/sdk/helpers/beta/mcp';
import { betaZodTool } from '@anthropic-ai/sdk/helpers/beta/zod';
import { createAgent, defineTool } from 'turnchart';
import { mcpTools } from 'turnchart/mcp';
import { fakeApi } from 'turnchart/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import * as z from 'zod';
import { MODEL, resultsIn, scripted } from '../support/agent.ts';

const string = { type: 'string' };
const common = { name: 'pick', description: 'Picks', run: () => 'ran' };
const toolOf = (input, more = {}) => defineTool({ ...common, input, ...more });
const strict = (input, name = 'pick') => toolOf(input, { name, params: { strict: true } });
const agentWith = (options) => createAgent({ client: fakeApi([]).client, model: MODEL, ...options });
const fields = (count, schema) =>
  z.object(Object.fromEntries(Array.from({ length: count }, (_, n) => [`f${n}`, schema])));
const server = (inputSchema) => ({
  getServerCapabilities: () => ({ tools: {} }),
  request: async () => ({ tools: [{ name: 'pick', description: 'Picks', inputSchema }] }),
  callTool: async () => ({ content: [{ type: 'text', text: 'ran' }] }),
});

/** Which of the inputs ran, and the definition that the API was sent. */
async function tryInputs(tool, inputs) {
  const { agent, api } = scripted([inputs.map((input) => ({ tool: tool.name, input })), 'Done.'], { tools: [tool] });
  const { messages } = await agent.run('Go');
  return { ran: resultsIn(messages).map(({ is_error }) => !is_error), sent: api.requests[0].tools[0] };
}

describe.each([
  ['defineTool', (schema, params) => toolOf(schema, { params })],
  ['betaTool', (inputSchema, params) => betaTool({ ...common, inputSchema, ...params })],
  ["the SDK's mcpTool", (inputSchema, params) => mcpTool({ ...common, inputSchema }, server(inputSchema), params)],
  ['mcpTools', async (schema, params) => (await mcpTools(server(schema), { policy: { pick: { params } } }))[0]],
])('a JSON Schema that comes through %s', (_, make) => {
  it.each([
    ['a draft-7 tuple', { properties: { a: { type: 'array', items: [string] } } }, { a: ['x'] }, { a: [1] }],
    ['a flag for exclusiveMinimum', { properties: { a: { minimum: 0, exclusiveMinimum: true } } }, { a: 1 }, { a: 0 }],
    ['a key that the API refuses', { properties: { $filter: string } }, { $filter: 'x' }, { $filter: 1 }],
    ['a union at its top', { anyOf: [{ required: ['a'] }, { required: ['b'] }] }, { b: 1 }, {}],
  ])('may have %s, which the model reads in the description', async (_, schema, good, bad) => {
    const { ran, sent } = await tryInputs(await make({ type: 'object', ...schema }), [good, bad]);
    expect(ran).toEqual([true, false]);
    expect(JSON.parse(sent.description.split('JSON Schema: ')[1])).toMatchObject(schema);
    expect(JSON.stringify(sent.input_schema)).not.toMatch(/items|exclusive|\$filter|anyOf/);
  });

  it('is sent in the strict subset, and checked whole, when the tool is strict', async () => {
    const schema = {
      type: 'object',
      properties: { n: { $ref: '#/definitions/small' } },
      required: ['n'],
      definitions: { small: { type: 'integer', maximum: 3 } },
    };
    const { ran, sent } = await tryInputs(await make(schema, { strict: true }), [{ n: 3 }, { n: 4 }]);
    expect(ran).toEqual([true, false]);
    expect(sent.input_schema).toEqual({
      type: 'object',
      properties: { n: { $ref: '#/$defs/small' } },
      required: ['n'],
      additionalProperties: false,
      $defs: { small: { type: 'integer', description: '{maximum: 3}' } },
    });
  });
});

describe.each([
  ['defineTool', (schema, params) => toolOf(schema, { params })],
  ['betaZodTool', (inputSchema, params) => betaZodTool({ ...common, inputSchema, ...params })],
])('a zod schema that comes through %s', (_, make) => {
  it('may have a key that the API refuses', async () => {
    const { ran, sent } = await tryInputs(make(z.object({ $top: z.int(), q: z.string().optional() })), [
      { $top: 1 },
      {},
    ]);
    expect([ran, sent.input_schema.properties]).toEqual([[true, false], { q: string }]);
  });

  it('keeps its bounds on our side when the tool is strict', async () => {
    const { ran, sent } = await tryInputs(make(z.object({ n: z.int().min(1) }), { strict: true }), [
      { n: 1 },
      { n: 0 },
    ]);
    expect(ran).toEqual([true, false]);
    expect(Object.keys(sent.input_schema.properties.n)).toEqual(['type', 'description']);
  });
});

describe('a strict schema', () => {
  const tree = z.object({
    get children() {
      return z.array(tree);
    },
  });

  it.each([
    [tree, /recursive/],
    [z.object({ root: tree }), /recursive/],
    [z.object({ counts: z.record(z.string(), z.number()) }), /record/],
    [z.object({ span: z.tuple([z.int(), z.int()]) }), /tuple/],
    [z.object({ anything: z.unknown() }), /must have a type/],
  ])('that the subset cannot express is refused at once, for a tool and for `output` %#', (schema, cause) => {
    expect(() => strict(schema)).toThrow(new RegExp(`"pick".*${cause.source}.*leave out \`strict\``));
    expect(() => agentWith({ output: schema })).toThrow(new RegExp(`\`output\`.*${cause.source}`));
  });

  it.each([
    [{ properties: { $filter: string } }, /"\$filter"/],
    [{ oneOf: [{ required: ['a'] }] }, /`oneOf` at its top/],
    [{ properties: { a: { type: 'object' } } }, /record/],
    [{ properties: { a: { allOf: [{ $ref: '#/$defs/a' }] } }, $defs: { a: string } }, /allOf/],
  ])('such as %j is refused by name', (schema, cause) => {
    expect(() => strict({ type: 'object', ...schema })).toThrow(cause);
  });

  it('that is in the subset already is sent as it was written', () => {
    const properties = { size: { type: 'string', enum: ['s', 'm'], default: 's' } };
    const schema = { type: 'object', properties, additionalProperties: false };
    expect(strict(schema).definition.input_schema).toEqual(schema);
  });

  it.each([
    [24, z.string().optional(), /24 optional fields/],
    [16, z.string().nullable(), /16 fields of a union/],
  ])('shares a limit of %i fields of one kind with the others of its agent', (limit, field, message) => {
    const sharing = (count) => () =>
      agentWith({
        tools: [
          strict(z.object({ inner: fields(5, field) }), 'a'),
          strict(fields(5, field), 'b'),
          toolOf(fields(30, field)),
        ],
        output: fields(count - 10, field),
      });
    expect(sharing(limit)).not.toThrow();
    expect(sharing(limit + 1)).toThrow(new RegExp(`${message.source}.* ${limit + 1}: see "a", "b", \`output\``));
    expect(() => agentWith({ output: fields(limit, field).meta({ id: `Named${limit}` }) })).not.toThrow();
    expect(() => agentWith({ output: fields(limit + 1, field) })).toThrow(message);
  });

  it('may be on 20 tools, and no more', () => {
    const tools = Array.from({ length: 21 }, (_, n) => strict(z.object({}), `t${n}`));
    expect(() => agentWith({ tools: tools.slice(1) })).not.toThrow();
    expect(() => agentWith({ tools })).toThrow(/20 strict tools, and there are 21/);
  });
});

describe("a tool's definition", () => {
  it('may have a name of 128 characters, and no more', async () => {
    expect((await tryInputs(toolOf(z.object({}), { name: 'n'.repeat(128) }), [{}])).ran).toEqual([true]);
    expect(() => toolOf(z.object({}), { name: 'n'.repeat(129) })).toThrow(/1 to 128/);
  });

  it.each([
    [{ deferLoading: true }, /params: there is no option `deferLoading`/],
    [{ strict: 'yes' }, /`strict` must be true or false/],
    [{ description: 'Other' }, /no option `description`/],
  ])('does not take the params %j', (params, message) => {
    expect(() => toolOf(z.object({}), { params })).toThrow(message);
  });
});

describe('parse', () => {
  it('answers at once for a zod schema with nothing async in it', () => {
    const n = z.string().transform(Number).refine(Number.isInteger, 'Not whole');
    const { parse } = toolOf(z.object({ n }));
    expect([parse({ n: '1' }), parse({ n: '1.5' })]).toEqual([
      { value: { n: 1 } },
      { problem: expect.stringContaining('Not whole') },
    ]);
  });

  it('runs an async refinement and an async transform once each', async () => {
    const [isFree, lookUp] = [vi.fn(async (id) => id !== 'taken'), vi.fn(async (id) => ({ id }))];
    const { parse } = toolOf(z.object({ user: z.string().refine(isFree, 'Taken').transform(lookUp) }));
    expect(await parse({ user: 'new' })).toEqual({ value: { user: { id: 'new' } } });
    expect((await parse({ user: 'taken' })).problem).toContain('Taken');
    expect([isFree.mock.calls.length, lookUp.mock.calls.length]).toEqual([2, 1]);
  });

  it('lets checkAgent find the same paths, and a recording replay, whether or not the validator is loaded', async () => {
    const input = { type: 'object', required: ['a'] };
    const script = [
      [
        { tool: 'pick', input: { a: 1 } },
        { tool: 'pick', input: { a: 2 } },
      ],
      'Done.',
    ];
    const fresh = async () => {
      vi.resetModules();
      const [main, testing] = [await import('turnchart'), await import('turnchart/testing')];
      const agentOn = (client) =>
        main.createAgent({ client, model: MODEL, tools: [main.defineTool({ ...common, input, readOnly: true })] });
      return { ...testing, agentOn };
    };
    const first = await fresh();
    const check = () => first.checkAgent({ agent: first.agentOn(first.fakeApi([]).client), prompt: 'Go', script });
    const [cold, warm] = [await check(), await check()];
    expect(cold).toEqual(warm);

    const folder = mkdtempSync(join(tmpdir(), 'schemas-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const recorder = first.record(first.fakeApi(script).client);
    const { messages } = await first.agentOn(recorder.client).run('Go');
    await recorder.save(join(folder, 'run.jsonl'));
    const second = await fresh();
    const { client } = await second.replay(join(folder, 'run.jsonl'));
    expect((await second.agentOn(client).run('Go')).messages).toEqual(messages);
  });

  it('waits for the JSON Schema validator once, and answers at once from then on', async () => {
    vi.resetModules();
    const fresh = await import('turnchart');
    const parserOf = () => fresh.defineTool({ ...common, input: { type: 'object', required: ['a'] } }).parse;
    const first = parserOf()({ a: 1 });
    expect(first).toBeInstanceOf(Promise);
    expect(await first).toEqual({ value: { a: 1 } });
    expect(parserOf()({})).toEqual({ problem: expect.stringContaining('"a"') });
  });
});

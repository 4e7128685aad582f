import { fakeApi } from 'turnchart/testing';
import { expect, test } from 'vitest';
import { send, tool } from './conversation.ts';

const string = { type: 'string' };
const closed = (properties, required = Object.keys(properties)) => ({
  type: 'object',
  properties,
  required,
  additionalProperties: false,
});
const fields = (count, schema = string) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`f${n}`, schema]));
const strict = (schema, name = 'a') => ({ ...tool(name, schema), strict: true });
const format = (schema) => ({ output_config: { format: { type: 'json_schema', schema } } });

async function refusalOf(params) {
  const api = fakeApi(['Fine']);
  await send(api, params).catch(({ status }) => expect(status).toBe(400));
  return api.refusals[0];
}

test.each([
  [
    { type: 'array', items: [string] },
    { type: 'array', prefixItems: [string] },
  ],
  [{ minimum: 0, exclusiveMinimum: true }, { exclusiveMinimum: 0 }],
  [{ ...string, required: true }, { required: [] }],
  [{ type: 'int' }, { type: ['integer', 'null'] }],
  [{ anyOf: [] }, { anyOf: [true] }],
  [{ $defs: { a: { description: null } } }, { default: { description: null }, nullable: true }],
])('a tool with %j is not draft 2020-12, and one with %j is', async (wrong, right) => {
  const refusalWith = (p) => refusalOf({ tools: [tool('a', { properties: { p } })] });
  expect(await refusalWith(wrong)).toMatch(/^tools.0.custom.input_schema: .*draft 2020-12/);
  expect(await refusalWith(right)).toBeUndefined();
});

const fromCode = { allowed_callers: ['code_execution_20250825'] };
const tree = { properties: { child: { $ref: '#' } } };

test.each([
  [
    'a key with a dollar sign',
    [tool('a', { properties: { $top: {} } })],
    /Property keys/,
    [tool('a', { properties: { 'a.b-c': {} } })],
  ],
  [
    'a field of its own',
    [{ ...tool('a'), dbUrl: 'x' }],
    /^tools.0.custom.dbUrl: Extra/,
    [{ ...tool('a'), description: 'x' }],
  ],
  [
    'no tool that is loaded',
    [{ ...tool('a'), defer_loading: true }],
    /cannot be deferred/,
    [{ ...tool('a'), defer_loading: true }, tool('b')],
  ],
  ['a strict tool for code', [{ ...strict(closed({})), ...fromCode }], /programmatic/, [{ ...tool('a'), ...fromCode }]],
  ['a recursive tool for code', [{ ...tool('a', tree), ...fromCode }], /Circular/, [tool('a', tree)]],
])('tools with %s are refused', async (_, tools, words, nearMiss) => {
  expect(await refusalOf({ tools })).toMatch(words);
  expect(await refusalOf({ tools: nearMiss })).toBeUndefined();
});

test.each([
  [{ type: 'integer', maximum: 9 }, /'maximum'/, { type: 'integer', default: 9 }],
  [{ ...string, minLength: 1 }, /'minLength'/, { ...string, enum: ['a'] }],
  [{ type: 'array', items: string, minItems: 2 }, /'minItems'/, { type: 'array', items: string, minItems: 1 }],
  [{ type: 'object' }, /additionalProperties/, closed({ maximum: string })],
  [{ ...string, format: 'emoji' }, /format/, { ...string, format: 'uuid' }],
  [{ ...string, pattern: '^(?!x)' }, /regex/, { ...string, pattern: '^\\(?!\\\\b' }],
  [{ enum: [[]] }, /enums/, { enum: [null, 1] }],
  [{ oneOf: [string] }, /'oneOf'/, { anyOf: [string] }],
  [{}, /must have a type/, { const: 1 }],
  [{ $ref: 'https://example.com/a' }, /External/, { $ref: '#/$defs/word' }],
  [{ $ref: '#' }, /Recursive/, { anyOf: [{ $ref: '#/$defs/word' }, { $ref: '#/$defs/word' }] }],
  [{ allOf: [{ $ref: '#/$defs/word' }] }, /allOf/, { allOf: [string] }],
])('%j is outside the subset of strict tools and output formats', async (outside, words, inside) => {
  const around = (p) => ({ ...closed({ p }), $defs: { word: string } });
  for (const use of [(schema) => ({ tools: [strict(schema)] }), format]) {
    expect(await refusalOf(use(around(outside)))).toMatch(words);
    expect(await refusalOf(use(around(inside)))).toBeUndefined();
  }
  expect(await refusalOf({ tools: [tool('a', around(outside))] })).toBeUndefined();
});

test.each([
  ['optional parameters', 24, (count) => closed(fields(count), [])],
  ['parameters with union types', 16, (count) => closed(fields(count, { type: ['string', 'null'] }))],
])('strict tools and the output format share a limit on %s', async (words, limit, schemaOf) => {
  const withTotal = (total) => ({ tools: [strict(schemaOf(10))], ...format(schemaOf(total - 10)) });
  expect(await refusalOf(withTotal(limit))).toBeUndefined();
  expect(await refusalOf(withTotal(limit + 1))).toContain(`too many ${words} (${limit + 1})`);
});

test('a request takes 20 strict tools', async () => {
  const tools = Array.from({ length: 21 }, (_, n) => strict(closed({}), `t${n}`));
  expect(await refusalOf({ tools: tools.slice(1) })).toBeUndefined();
  expect(await refusalOf({ tools })).toContain('Too many strict tools (21)');
});

import { defineTool } from 'turnchart';
import { describe, expect, it } from 'vitest';
import * as z from 'zod';

const toolOf = (input) => defineTool({ name: 'a', description: 'Takes input', input, run() {} });
const withField = (schema) =>
  toolOf({
    type: 'object',
    properties: { x: schema, word: { type: 'string' } },
    definitions: { n: { type: 'number' } },
  });

describe('JSON Schema', () => {
  it.each([
    [{ type: 'integer' }, 1, 1.5],
    [{ type: ['string', 'null'] }, null, 1],
    [{ type: 'object' }, {}, []],
    [{ type: 'string', nullable: true }, null, 1],
    [{ enum: [{ a: 1, b: 2 }] }, { b: 2, a: 1 }, { a: 1 }],
    [{ const: 0 }, 0, false],
    [{ minimum: 1, maximum: 2 }, 2, 3],
    [{ exclusiveMinimum: 0 }, 'any text', 0],
    [{ exclusiveMaximum: 1 }, 0, 1],
    [{ multipleOf: 0.1 }, 0.3, 0.35],
    [{ minLength: 1, maxLength: 1 }, '😀', 'ab'],
    [{ pattern: '^\\p{L}+$' }, 'é', '1'],
    [{ pattern: '^a\\_b$', format: 'uuid' }, 'a_b', 'ab'],
    [{ minItems: 1, maxItems: 1 }, [1], []],
    [{ uniqueItems: true }, [{ a: 1 }, { a: 2 }], [{ a: 1 }, { a: 1 }]],
    [{ prefixItems: [{ type: 'string' }], items: { type: 'number' } }, ['a', 1], ['a', 'b']],
    [{ items: [{ type: 'string' }], additionalItems: false }, ['a'], ['a', 1]],
    [{ contains: { const: 1 } }, [0, 1], [0]],
    [{ required: ['constructor'] }, { constructor: 1 }, {}],
    [{ minProperties: 1, maxProperties: 1 }, { a: 1 }, {}],
    [{ patternProperties: { '^n': { type: 'number' } }, additionalProperties: false }, { n1: 1 }, { m: 1 }],
    [{ propertyNames: { maxLength: 1 } }, { a: 1 }, { ab: 1 }],
    [{ dependentRequired: { a: ['b'] } }, { b: 1 }, { a: 1 }],
    [{ allOf: [{ minimum: 1 }, { maximum: 2 }] }, 1, 0],
    [{ anyOf: [{ required: ['a'] }, { required: ['b'] }] }, { a: 1, b: 1 }, {}],
    [{ oneOf: [{ required: ['a'] }, { required: ['b'] }] }, { a: 1 }, { a: 1, b: 1 }],
    [{ not: { const: 1 } }, 2, 1],
    [JSON.parse('{"if":{"type":"string"},"then":{"minLength":2},"else":{"const":0}}'), 0, 'a'],
    [{ contains: { const: 1 }, minContains: 2 }, [1, 0, 1], [1, 0]],
    [{ minimum: 0, exclusiveMinimum: true }, 1, 0],
    [{ maximum: 0, exclusiveMaximum: false }, 0, 1],
    [{ type: 'string', format: 'email' }, 'nobody', 1],
    [{ pattern: '^{[\\w-.]+]}{2}$' }, '{a-b]}}', '{a b]}}'],
    [{ patternProperties: { '^\\_': false } }, { a: 1 }, { _a: 1 }],
    [{ allOf: [{ properties: { a: true } }], unevaluatedProperties: false }, { a: 1 }, { b: 1 }],
    [{ properties: null, required: null, type: 'object' }, {}, 1],
    [{ id: 'label', items: { $ref: '#/definitions/n' } }, [1], ['a']],
    [{ $ref: '#text', $defs: { a: { $anchor: 'text', type: 'string' } } }, 'a', 1],
    [{ $ref: 'urn:example:text', $defs: { a: { $id: 'urn:example:text', type: 'string' } } }, 'a', 1],
    [{ $dynamicRef: '#text', $defs: { a: { $dynamicAnchor: 'text', type: 'string' } } }, 'a', 1],
    [{ $ref: '#/properties/x/parts/type', parts: { type: { type: 'string', nullable: true } } }, null, 1],
    [{ $ref: '#/properties/x/$defs/é 100%', $defs: { 'é 100%': { type: 'string' } } }, 'a', 1],
    [{ $ref: '#/definitions/n' }, 1, 'a'],
    [{ $ref: '#/properties/word' }, 'a', 1],
    [{ $ref: '#' }, { x: { word: 'a' } }, { x: { word: 1 } }],
  ])('%j takes %j, and not %j', async (schema, good, bad) => {
    const { parse } = withField(schema);
    expect(await parse({ x: good })).toEqual({ value: { x: good } });
    expect(parse({ x: bad }).problem).toContain('input.x');
  });

  it.each([
    [{ $ref: '#/nowhere' }, '#/nowhere'],
    [{ $ref: '#/properties/word/type' }, 'points at nothing'],
    [{ $ref: 'https://example.com/s' }, 'example.com'],
    [{ $ref: '#/__proto__' }, 'points at nothing'],
    [{ $ref: '#/properties/x' }, 'leads only to itself'],
    [{ $dynamicRef: '#gone' }, '#gone'],
    [{ allOf: [{ $id: 'twice' }, { $id: 'twice' }] }, 'twice'],
    [{ pattern: '(' }, 'pattern'],
    [{ pattern: 'a\\Z' }, 'pattern'],
    [{ patternProperties: { '(': true } }, 'patternProperties'],
    [{ type: 'int' }, '"int"'],
    [{ required: true }, 'required'],
    [{ maxLength: '3' }, 'maxLength'],
    [{ enum: 'a' }, 'enum'],
    [{ required: ['a', 'a'] }, 'required'],
    [{ multipleOf: 0 }, 'multipleOf'],
    [{ examples: 'a' }, 'examples'],
    [{ anyOf: {} }, 'anyOf'],
    [{ properties: { a: 'string' } }, '"string" stands where a schema must'],
  ])('%j is refused at once', (schema, cause) => {
    expect(() => withField(schema)).toThrow(/Tool "a": its input schema cannot be used/);
    expect(() => withField(schema)).toThrow(cause);
  });

  const nest = (depth, leaf) => (depth === 0 ? leaf : { x: nest(depth - 1, leaf), c: 1 });
  const recursing = (more) => ({ ...more, properties: { x: { $ref: '#/properties/x' }, ...more.properties } });

  it('checks each subtree of a recursive union once', async () => {
    const { parse } = withField({ anyOf: ['a', 'b', 'c'].map((name) => recursing({ required: [name] })) });
    expect([(await parse(nest(60, { a: 1 }))).problem, parse(nest(60, {})).problem]).toEqual([
      undefined,
      expect.stringContaining('input.x'),
    ]);
  });

  it('does so too when the branches differ only by a tag', async () => {
    const { parse } = withField({ oneOf: [1, 2, 3].map((tag) => recursing({ properties: { c: { const: tag } } })) });
    expect((await parse(nest(60, { c: 2 }))).problem).toBeUndefined();
  });

  it('gives up on deep input when nothing tells the branches apart, and takes the next input', async () => {
    const { parse } = withField({ anyOf: [1, 2, 3].map((minProperties) => recursing({ minProperties })) });
    expect((await parse(nest(60, { c: 1 }))).problem).toContain('Nest it less deeply');
    expect(parse(nest(3, { c: 1 })).problem).toBeUndefined();
  });

  it('names every field that is wrong, and nothing else', async () => {
    const { parse } = toolOf({
      type: 'object',
      properties: { 'a/b é': { items: { type: 'number' } } },
      required: ['n'],
      additionalProperties: false,
    });
    expect((await parse({ 'a/b é': [1, 'two'], extra: 1 })).problem.split('\n')).toEqual([
      expect.stringMatching(/^input: .*required.*"n"/),
      expect.stringMatching(/^input\.a\/b é\.1: .*"number"/),
      'input.extra: It is not allowed.',
    ]);
  });

  it('may come from a zod schema that has a name', () => {
    expect(toolOf(z.object({ x: z.string() }).meta({ id: 'Named' })).definition.input_schema).toMatchObject({
      type: 'object',
      required: ['x'],
    });
  });
});

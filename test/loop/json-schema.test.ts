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
    [{ $ref: '#/definitions/n' }, 1, 'a'],
    [{ $ref: '#/properties/word' }, 'a', 1],
    [{ $ref: '#' }, { x: { word: 'a' } }, { x: { word: 1 } }],
  ])('%j takes %j, and not %j', (schema, good, bad) => {
    const { parse } = withField(schema);
    expect(parse({ x: good })).toEqual({ value: { x: good } });
    expect(parse({ x: bad }).problem).toContain('input.x');
  });

  it.each([{ $ref: '#/nowhere' }, { $ref: 'https://example.com/s' }, { pattern: '(' }])(
    '%j is refused at once',
    (schema) => {
      expect(() => withField(schema)).toThrow(/Tool "a": its input schema cannot be used/);
    },
  );

  it('checks each subtree of a recursive union once', () => {
    const branch = (name) => ({ properties: { x: { $ref: '#/properties/x' } }, required: [name] });
    const nest = (depth, leaf) => (depth === 0 ? leaf : { c: 1, x: nest(depth - 1, leaf) });
    const { parse } = withField({ anyOf: ['a', 'b', 'c'].map(branch) });
    expect([parse(nest(60, { a: 1 })).problem, parse(nest(60, {})).problem]).toEqual([
      undefined,
      expect.stringContaining('is required'),
    ]);
  });

  it('may come from a zod schema that has a name', () => {
    expect(toolOf(z.object({ x: z.string() }).meta({ id: 'Named' })).definition.input_schema).toMatchObject({
      type: 'object',
      required: ['x'],
    });
  });
});

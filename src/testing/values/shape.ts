import { isObject } from '../../json/is-object.ts';
import { fieldsOf, type Subschema, subschemasOf } from '../../tools/subschemas.ts';

/** Below this depth, what is optional is left out, so that a recursive schema comes to an end. */
const FULL_DEPTH = 4;
const MAX_DEPTH = 12;

/** The numbers of a field, from `min` to `max` inclusive. */
export interface Range {
  kind: 'number';
  field: string;
  min: number;
  max: number;
  /** The least difference that is worth trying. */
  step: number;
  /** There are no numbers between the steps. */
  isDiscrete: boolean;
}

export interface Text {
  kind: 'text';
  field: string;
  min: number;
  max: number;
  /** The texts of its format, by a number from 10 to 28. */
  format: ((n: number) => string) | undefined;
  pattern: string | undefined;
}

/**
 * What a JSON Schema allows, as a finite tree. Keywords such as `not` are ignored, so whoever makes values from it
 * checks them against the schema.
 */
export type Shape = { examples?: unknown[] } & (
  | { kind: 'values'; values: unknown[] }
  | { kind: 'union' | 'tuple'; parts: Shape[] }
  | { kind: 'object'; fields: { name: string; shape: Shape; isRequired: boolean }[] }
  | { kind: 'list'; field: string; item: Shape; min: number; max: number }
  | Range
  | Text
);

/** A tool may fetch what it is given, so no name or address leads anywhere. */
const FORMATS = new Map<unknown, Text['format']>([
  ['email', (n) => `user${n}@example.com`],
  ['uuid', (n) => `00000000-0000-4000-8000-0000000000${n}`],
  ['uri', (n) => `https://example.invalid/${n}`],
  ['hostname', (n) => `host${n}.invalid`],
  ['ipv4', (n) => `192.0.2.${n}`],
  ['ipv6', (n) => `2001:db8::${n}`],
  ['date', (n) => `20${n + 20}-01-${n}`],
  ['date-time', (n) => `20${n + 20}-01-${n}T12:00:00Z`],
  ['time', (n) => `12:${n}:00Z`],
  ['duration', (n) => `P${n}D`],
]);

/** The field of a value that stands alone. */
export const ROOT_FIELD = 'output';

export function shapeOf(root: Subschema): Shape {
  const targets = subschemasOf(root);

  /** Gives nothing where a recursion has no end. */
  function read(given: unknown, field: string, depth: number): Shape | undefined {
    if (depth > MAX_DEPTH) return undefined;
    const schema = isObject(given) ? given : {};
    const below = (each: unknown, name = field): Shape | undefined => read(each, name, depth + 1);
    const { $ref, anyOf, oneOf, allOf, examples, ...own } = schema;
    const values = 'const' in schema ? [schema.const] : schema.enum;
    const branches = anyOf ?? oneOf;
    if (Array.isArray(values)) return { kind: 'values', values };
    let shape: Shape | undefined;
    if ($ref) shape = below(targets.get(schema));
    else if (Array.isArray(allOf)) shape = below(allOf.map((each) => targets.get(each) ?? each).reduce(merged, own));
    else if (Array.isArray(branches))
      shape = unionOf(branches.map((each) => below(each.$ref ? each : merged(own, each))));
    else {
      const types = [schema.type ?? (fieldsOf(schema).length > 0 ? 'object' : 'string')].flat();
      shape = unionOf(types.map((type) => ofType(type, schema, field, depth > FULL_DEPTH, below)));
    }
    return shape && Array.isArray(examples) ? { ...shape, examples } : shape;
  }

  return read(root, ROOT_FIELD, 0) ?? { kind: 'values', values: [null] };
}

/** Without the error that arithmetic on fractions leaves. */
export function rounded(value: number): number {
  return Number(value.toPrecision(15));
}

function ofType(
  type: unknown,
  schema: Subschema,
  field: string,
  isDeep: boolean,
  below: (schema: unknown, field?: string) => Shape | undefined,
): Shape | undefined {
  const { minItems = 0, maxItems = Infinity, minLength = 0, maxLength = Infinity } = schema as Record<string, number>;
  switch (type) {
    case 'null':
      return { kind: 'values', values: [null] };
    case 'boolean':
      return { kind: 'values', values: [true, false] };
    case 'integer':
    case 'number':
      return rangeOf(schema as Record<string, number>, field, type === 'integer');
    case 'array': {
      if (Array.isArray(schema.prefixItems)) {
        const parts = schema.prefixItems.map((each) => below(each));
        return parts.every((part) => part !== undefined) ? { kind: 'tuple', parts } : undefined;
      }
      const item = isDeep && minItems === 0 ? undefined : below(schema.items);
      if (item) return { kind: 'list', field, item, min: minItems, max: isDeep ? minItems : maxItems };
      return minItems === 0 ? { kind: 'values', values: [[]] } : undefined;
    }
    case 'object': {
      const required = (schema.required ?? []) as string[];
      const properties = new Map(fieldsOf(schema));
      const fields = [];
      for (const name of new Set([...properties.keys(), ...required])) {
        const isRequired = required.includes(name);
        const shape = (isRequired || !isDeep) && below(properties.get(name) ?? schema.additionalProperties, name);
        if (shape) fields.push({ name, shape, isRequired });
        else if (isRequired) return undefined;
      }
      return { kind: 'object', fields };
    }
    default: {
      const pattern = typeof schema.pattern === 'string' ? schema.pattern : undefined;
      return { kind: 'text', field, min: minLength, max: maxLength, format: FORMATS.get(schema.format), pattern };
    }
  }
}

function rangeOf(schema: Record<string, number | undefined>, field: string, isWhole: boolean): Range {
  const { minimum = -Infinity, maximum = Infinity, exclusiveMinimum = -Infinity, exclusiveMaximum = Infinity } = schema;
  const span = Math.min(maximum, exclusiveMaximum) - Math.max(minimum, exclusiveMinimum);
  const isDiscrete = isWhole || schema.multipleOf !== undefined;
  const step = schema.multipleOf ?? (isWhole ? 1 : Math.min(0.01, 10 ** Math.floor(Math.log10(span || 1) - 2)));
  const lowest = (closed: number, open: number): number => {
    const least = isDiscrete
      ? Math.max(Math.ceil(rounded(closed / step)), Math.floor(rounded(open / step)) + 1) * step
      : Math.max(closed, open + step);
    // Zod gives an integer the limits of a safe one, which nobody means.
    return Math.abs(least) > Number.MAX_SAFE_INTEGER / 2 ? -Infinity : rounded(least);
  };
  const [min, max] = [lowest(minimum, exclusiveMinimum), 0 - lowest(-maximum, -exclusiveMaximum)];
  return { kind: 'number', field, min, max, step, isDiscrete };
}

function unionOf(shapes: (Shape | undefined)[]): Shape | undefined {
  const parts = shapes.filter((shape) => shape !== undefined);
  return parts.length > 1 ? { kind: 'union', parts } : parts[0];
}

function merged(a: Subschema, b: Subschema): Subschema {
  const required = [a.required ?? [], b.required ?? []].flat();
  return { ...a, ...b, properties: { ...Object(a.properties), ...Object(b.properties) }, required };
}

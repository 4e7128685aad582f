import fc, { type Arbitrary } from 'fast-check';
import { isObject } from '../../json/is-object.ts';
import { type Subschema, subschemasOf } from '../../tools/subschemas.ts';

/** Below this depth, what is optional is left out, so that a recursive schema comes to an end. */
const FULL_DEPTH = 3;
const MAX_DEPTH = 12;
const FAR = 1_000_000;

/** Each takes a number from 10 to 28. A tool may fetch what it is given, so no name or address leads anywhere. */
const FORMATS: Record<string, (n: number) => string> = {
  email: (n) => `user${n}@example.com`,
  uuid: (n) => `00000000-0000-4000-8000-0000000000${n}`,
  uri: (n) => `https://example.invalid/${n}`,
  hostname: (n) => `host${n}.invalid`,
  ipv4: (n) => `192.0.2.${n}`,
  ipv6: (n) => `2001:db8::${n}`,
  date: (n) => `20${n}-01-${n}`,
  'date-time': (n) => `20${n}-01-${n}T12:00:00Z`,
  time: (n) => `12:${n}:00Z`,
  duration: (n) => `P${n}D`,
};

/**
 * Values that a JSON Schema is likely to take. They shrink toward a plain one, such as `1` or `'a'`. Keywords such as
 * `not` are ignored, so the caller checks what it draws.
 */
export function arbitraryOf(root: Subschema): Arbitrary<unknown> {
  const targets = subschemasOf(root);
  const build = (schema: unknown, depth: number): Arbitrary<unknown> => {
    if (!isObject(schema) || depth > MAX_DEPTH) return fc.constantFrom('a', 1, true, null);
    const { $ref, anyOf, oneOf, allOf, ...own } = schema;
    const branches = anyOf ?? oneOf;
    if ($ref) return build(targets.get(schema), depth + 1);
    if ('const' in schema) return fc.constant(schema.const);
    if (Array.isArray(schema.enum)) return fc.constantFrom(...schema.enum);
    if (Array.isArray(allOf)) return build(allOf.map((each) => targets.get(each) ?? each).reduce(merged, own), depth);
    if (Array.isArray(branches)) return either(branches.map((each) => build(merged(own, each), depth)));
    const types = [schema.type ?? (Object.keys(Object(schema.properties)).length > 0 ? 'object' : 'string')].flat();
    return either(types.map((type) => ofType(type, schema, depth, (each) => build(each, depth + 1))));
  };
  return build(root, 0);
}

function ofType(
  type: unknown,
  schema: Subschema,
  depth: number,
  inner: (schema: unknown) => Arbitrary<unknown>,
): Arbitrary<unknown> {
  const isDeep = depth >= FULL_DEPTH;
  switch (type) {
    case 'object': {
      const properties = Object(schema.properties);
      const requiredKeys = (schema.required ?? []) as string[];
      const keys = new Set([...requiredKeys, ...(isDeep ? [] : Object.keys(properties))]);
      const fields = [...keys].map((key) => [key, inner(properties[key] ?? schema.additionalProperties)]);
      return fc.record<Record<string, unknown>, string>(Object.fromEntries(fields), {
        requiredKeys,
        noNullPrototype: true,
      });
    }
    case 'array': {
      const { prefixItems, items, minItems = 0, maxItems = FAR } = schema as Subschema & Record<string, number>;
      if (Array.isArray(prefixItems)) return fc.tuple(...(prefixItems as unknown[]).map(inner));
      if (isDeep && minItems === 0) return fc.constant([]);
      return plainFirst(minItems, Math.min(maxItems, minItems + 3), (minLength, maxLength) =>
        fc.array(inner(items), { minLength, maxLength }),
      );
    }
    case 'integer':
    case 'number':
      return numbers(schema as Record<string, number>, type === 'integer');
    case 'boolean':
      return fc.boolean();
    case 'null':
      return fc.constant(null);
    default:
      return strings(schema);
  }
}

function numbers(schema: Record<string, number | undefined>, isWhole: boolean): Arbitrary<unknown> {
  const { minimum = -Infinity, maximum = Infinity, exclusiveMinimum = -Infinity, exclusiveMaximum = Infinity } = schema;
  const multiples = (step: number): Arbitrary<unknown>[] => {
    const least = Math.max(Math.ceil(minimum / step), Math.floor(exclusiveMinimum / step) + 1);
    const most = Math.min(Math.floor(maximum / step), Math.ceil(exclusiveMaximum / step) - 1);
    const min = Math.max(least, Math.min(most, 0) - FAR);
    const max = Math.min(most, Math.max(least, 0) + FAR);
    const scaled = (from: number, to: number): Arbitrary<number> =>
      fc.integer({ min: from, max: to }).map(
        (times) => Number((times * step).toPrecision(15)),
        (value) => Math.round((typeof value === 'number' ? value : Number.NaN) / step),
      );
    return min > max ? [] : [plainFirst(min, max, scaled), fc.constantFrom(min * step, max * step)];
  };
  const steps = schema.multipleOf ? [schema.multipleOf] : isWhole ? [1] : [1, 0.01];
  const choices = steps.flatMap(multiples);
  return choices.length > 0 ? either(choices) : fc.constant(minimum);
}

function strings(schema: Subschema): Arbitrary<unknown> {
  const { format, pattern } = schema;
  const { minLength = 0, maxLength = FAR } = schema as Record<string, number>;
  const formatted = typeof format === 'string' && Object.hasOwn(FORMATS, format) && FORMATS[format];
  if (formatted) return fc.integer({ min: 10, max: 28 }).map(formatted);
  if (typeof pattern === 'string') return fc.stringMatching(new RegExp(pattern));
  // The tools really run, so what is drawn holds nothing that a shell or a path would act on.
  const unit = fc.constantFrom(...'abcxyzABC019');
  return plainFirst(minLength, Math.min(maxLength, minLength + 10), (least, most) =>
    fc.string({ unit, minLength: least, maxLength: most }),
  );
}

/** Nothing and zero are drawn too, but as the plain value they would let most invariants hold by accident. */
function plainFirst(min: number, max: number, within: (min: number, max: number) => Arbitrary<unknown>) {
  return min < 1 && max >= 1 ? either([within(1, max), within(1, max), within(min, 0)]) : within(min, max);
}

function either(choices: Arbitrary<unknown>[]): Arbitrary<unknown> {
  return fc.oneof({ withCrossShrink: true }, ...choices);
}

function merged(a: Subschema, b: Subschema): Subschema {
  const required = [a.required ?? [], b.required ?? []].flat();
  return { ...a, ...b, properties: { ...Object(a.properties), ...Object(b.properties) }, required };
}

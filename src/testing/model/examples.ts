import { isObject } from '../../history/json.ts';
import { fieldsOf, type Subschema, subschemasOf } from '../../tools/subschemas.ts';

/** Up to this many, every combination of an object's fields is tried. Past it, one field is varied at a time. */
const MAX_COMBINATIONS = 12;
/** Deeper than this a schema may be recursive, so only what is required is filled in. */
const MAX_DEPTH = 4;
/** Stands for a number that has no upper limit. */
const LARGE = 1_000_000;

const FORMATS: Record<string, string> = {
  email: 'someone@example.com',
  uri: 'https://example.com/',
  uuid: '00000000-0000-4000-8000-000000000000',
  date: '2030-01-01',
  time: '12:00:00',
  'date-time': '2030-01-01T12:00:00Z',
};

/**
 * The values of a JSON Schema that a guard is likely to tell apart: each choice, each end of a range and its middle, a
 * list with items and without, and a field present and absent. The caller checks them, since a schema can ask for more.
 */
export function examplesOf(root: Subschema): unknown[] {
  const targets = subschemasOf(root);

  function valuesOf(schema: unknown, depth: number, text: string): unknown[] {
    if (!isObject(schema)) return [text];
    if (depth > 3 * MAX_DEPTH) return [];
    const below = (each: unknown, words = text): unknown[] => valuesOf(each, depth + 1, words);
    const listed = 'const' in schema ? [schema.const] : (schema.enum ?? schema.examples);
    const union = schema.anyOf ?? schema.oneOf;
    if (Array.isArray(listed)) return listed;
    if (schema.$ref) return below(targets.get(schema));
    if (Array.isArray(union)) return union.flatMap((each) => below(each));
    if (Array.isArray(schema.allOf) && !schema.type)
      return combined(schema.allOf.map((each) => below(each))).map((parts) => Object.assign({}, ...parts));
    return [schema.type].flat().flatMap((type): unknown[] => {
      if (type === 'null') return [null];
      if (type === 'boolean') return [true, false];
      if (type === 'number' || type === 'integer') return numbersOf(schema);
      if (type === 'array') return listsOf(schema, depth > MAX_DEPTH, (item, at) => below(item, `${text} ${at + 1}`));
      if (type !== 'object') return [stringOf(schema, text)];
      const fields = fieldsOf(schema).map(([name, field]) => {
        const isRequired = [schema.required].flat().includes(name);
        const values = isRequired || depth <= MAX_DEPTH ? below(field, `${text} ${name}`) : [];
        return [...values.map((value) => ({ [name]: value })), ...(isRequired ? [] : [{}])];
      });
      return combined(fields).map((parts) => Object.assign({}, ...parts));
    });
  }
  return valuesOf(root, 0, 'some');
}

/** One value from each list, in every way if those are few. */
function combined<T>(lists: T[][]): T[][] {
  if (lists.reduce((product, { length }) => product * length, 1) <= MAX_COMBINATIONS)
    return lists.reduce<T[][]>((rows, list) => rows.flatMap((row) => list.map((each) => [...row, each])), [[]]);
  const first = lists.map((list) => list[0] as T);
  const varied = lists.flatMap((list, at) => list.slice(1).map((each) => first.with(at, each)));
  return [first, ...varied, lists.map((list) => list.at(-1) as T)];
}

function numbersOf({ type, minimum, exclusiveMinimum, maximum, exclusiveMaximum, multipleOf }: Subschema): number[] {
  const span = Number(exclusiveMaximum ?? maximum) - Number(exclusiveMinimum ?? minimum);
  const unit = Number(multipleOf ?? (type === 'number' && span <= 2 ? span / 100 : 1));
  // Zod gives an integer the limits of a safe one, which nobody means.
  const limit = (closed: unknown, open: unknown, inward: number): number | undefined =>
    [Number(closed), Number(open) + inward].find((each) => Math.abs(each) < Number.MAX_SAFE_INTEGER);
  const [least, most] = [limit(minimum, exclusiveMinimum, unit), limit(maximum, exclusiveMaximum, -unit)];
  const low = least ?? Math.min(0, most ?? 0);
  if (most === undefined) return [low, low + LARGE * unit];
  return [...new Set([low, low + Math.round((most - low) / 2 / unit) * unit, most])];
}

function listsOf(schema: Subschema, isBare: boolean, valuesOf: (item: unknown, at: number) => unknown[]): unknown[][] {
  const { items, prefixItems, minItems = 0, maxItems = 2 } = schema;
  if (Array.isArray(prefixItems)) return combined(prefixItems.map(valuesOf));
  const lengths = isBare ? [minItems] : [Math.max(Number(minItems), Math.min(2, Number(maxItems))), minItems];
  return [...new Set(lengths)].flatMap((length) =>
    combined(Array.from({ length: Number(length) }, (_, at) => valuesOf(items, at))),
  );
}

function stringOf({ format, pattern, minLength = 0, maxLength }: Subschema, text: string): string {
  const plain = FORMATS[String(format)] ?? (typeof pattern === 'string' ? matchOf(pattern) : text);
  return plain.padEnd(Number(minLength), plain.at(-1)).slice(0, maxLength as number | undefined);
}

/** A text that a plain pattern, such as that of an order number, matches. */
function matchOf(pattern: string): string {
  const atoms = /(\\.|\[(?:\\.|[^\]])*\]|[^^$()|?*+])(?:\{(\d+)[,\d]*\}|[?*+])?/g;
  const firstChoices = pattern.replace(/\(\?:|\|[^)]*/g, '');
  return [...firstChoices.matchAll(atoms)]
    .map(([, atom = '', times = 1]) => {
      const matching = new RegExp(`^${atom}$`);
      return ([...'1aA-_ ', ...atom].find((each) => matching.test(each)) ?? '').repeat(Number(times));
    })
    .join('');
}

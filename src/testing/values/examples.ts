import { isObject } from '../../json/is-object.ts';
import { fieldsOf, type Subschema, subschemasOf } from '../../tools/subschemas.ts';
import type { Dictionary } from './dictionary.ts';

/** Up to this many, every combination of an object's fields is tried. Past it, every pair of their values is. */
const MAX_COMBINATIONS = 32;
/** The same, for a host that has a guard which pairs do not satisfy. */
const MORE_COMBINATIONS = 256;
/** If even the pairs of two fields are more than this, one field is varied at a time. */
const MAX_PAIRS = 64;
/** A range of whole numbers up to this wide, such as a mark out of ten, is played in full. */
const MAX_STEPS = 10;
/** A list is also played at its longest, if that is no more than this. */
const MAX_ITEMS = 5;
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
export function examplesOf(root: Subschema, dictionary: Dictionary): unknown[] {
  const targets = subschemasOf(root);

  function valuesOf(schema: unknown, depth: number, text: string, field: string): unknown[] {
    if (!isObject(schema)) return [text];
    if (depth > 3 * MAX_DEPTH) return [];
    const below = (each: unknown, words = text, name = field): unknown[] => valuesOf(each, depth + 1, words, name);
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
      if (type === 'number' || type === 'integer') return numbersOf(schema, dictionary.numbersFor(field));
      if (type === 'array') return listsOf(schema, depth > MAX_DEPTH, (item, at) => below(item, `${text} ${at + 1}`));
      if (type !== 'object') return [stringOf(schema, text), ...dictionary.textsFor(field)];
      const fields = fieldsOf(schema).map(([name, inner]) => {
        const isRequired = [schema.required].flat().includes(name);
        const values = isRequired || depth <= MAX_DEPTH ? below(inner, `${text} ${name}`, name) : [];
        return [...values.map((value) => ({ [name]: value })), ...(isRequired ? [] : [{}])];
      });
      return combined(fields, dictionary.interests.has('combinations') ? MORE_COMBINATIONS : MAX_COMBINATIONS).map(
        (parts) => Object.assign({}, ...parts),
      );
    });
  }
  return valuesOf(root, 0, 'some', 'output');
}

/** One value from each list, in every way if those are few. */
function combined<T>(lists: T[][], limit = MAX_COMBINATIONS): T[][] {
  if (lists.reduce((product, { length }) => product * length, 1) <= limit)
    return lists.reduce<T[][]>((rows, list) => rows.flatMap((row) => list.map((each) => [...row, each])), [[]]);
  const first = lists.map((list) => list[0] as T);
  const [most = 1, next = 1] = lists.map(({ length }) => length).sort((a, b) => b - a);
  if (most * next <= MAX_PAIRS && lists.length > 1)
    return allPairs(lists.map(({ length }) => length)).map((row) => lists.map((list, at) => list[row[at] ?? 0] as T));
  const varied = lists.flatMap((list, at) => list.slice(1).map((each) => first.with(at, each)));
  return [first, ...varied, lists.map((list) => list.at(-1) as T)];
}

/** Rows of positions in which any two values of two lists meet. A place that no pair needs is left empty. */
function allPairs(lengths: number[]): (number | undefined)[][] {
  const rows: (number | undefined)[][] = [];
  const values = lengths.flatMap((length, list) => Array.from({ length }, (_, at) => ({ list, at })));
  for (const one of values) {
    for (const other of values.filter(({ list }) => list > one.list)) {
      const pair = [one, other];
      const row =
        rows.find((each) => pair.every(({ list, at }) => each[list] === at)) ??
        rows.find((each) => pair.every(({ list, at }) => (each[list] ?? at) === at)) ??
        (rows[rows.push([]) - 1] as number[]);
      for (const { list, at } of pair) row[list] = at;
    }
  }
  return rows;
}

/** `limits` are numbers that the host compares with. Each is played, with its two neighbours. */
function numbersOf(
  { type, minimum, exclusiveMinimum, maximum, exclusiveMaximum, multipleOf }: Subschema,
  limits: number[],
): number[] {
  const span = Number(exclusiveMaximum ?? maximum) - Number(exclusiveMinimum ?? minimum);
  const unit = Number(multipleOf ?? (type === 'number' && span <= 2 ? span / 100 : 1));
  // Zod gives an integer the limits of a safe one, which nobody means.
  const limit = (closed: unknown, open: unknown, inward: number): number | undefined =>
    [Number(closed), Number(open) + inward].find((each) => Math.abs(each) < Number.MAX_SAFE_INTEGER);
  const [least, most] = [limit(minimum, exclusiveMinimum, unit), limit(maximum, exclusiveMaximum, -unit)];
  const low = least ?? Math.min(0, most ?? 0);
  const high = most ?? low + LARGE * unit;
  const steps = Math.round((high - low) / unit);
  const spread =
    steps <= MAX_STEPS
      ? Array.from({ length: steps }, (_, at) => low + at * unit)
      : [low, ...(most === undefined ? [] : [low + Math.round(steps / 2) * unit])];
  const near = limits.flatMap((limit) => {
    const gap = type === 'number' && !Number.isInteger(limit) ? Math.min(unit, 0.01) : unit;
    return [limit - gap, limit, limit + gap].map((each) => Number(each.toPrecision(12)));
  });
  return [...new Set([...spread, high, ...near.filter((each) => each >= low && each <= (most ?? each))])].sort(
    (a, b) => a - b,
  );
}

function listsOf(schema: Subschema, isBare: boolean, valuesOf: (item: unknown, at: number) => unknown[]): unknown[][] {
  const { items, prefixItems, minItems = 0, maxItems = 2 } = schema;
  if (Array.isArray(prefixItems)) return combined(prefixItems.map(valuesOf));
  const lengths = isBare ? [minItems] : [Math.max(Number(minItems), Math.min(2, Number(maxItems))), minItems];
  const itemsOf = (length: unknown): unknown[][] =>
    Array.from({ length: Number(length) }, (_, at) => valuesOf(items, at));
  const longest =
    !isBare && Number(maxItems) > 2 && Number(maxItems) <= MAX_ITEMS ? [itemsOf(maxItems).map(([first]) => first)] : [];
  return [...[...new Set(lengths)].flatMap((length) => combined(itemsOf(length))), ...longest];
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

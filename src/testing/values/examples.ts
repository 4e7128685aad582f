import { combined } from './combinations.ts';
import { type Dictionary, neighboursOf } from './dictionary.ts';
import { type Range, rounded, type Shape, type Text } from './shape.ts';

/** The most combinations of an object's fields, for a host that has a guard which pairs do not satisfy. */
const MORE_COMBINATIONS = 256;
/** A range of up to this many steps, such as a mark out of ten, is played in full. */
const MAX_STEPS = 10;
/** A list is also played at its longest, if that is no more than this. */
const MAX_ITEMS = 5;
/** Stands for a number that has no upper limit. */
const LARGE = 1_000_000;

/**
 * The values of a shape that a guard is likely to tell apart: each choice, each end of a range and its middle, a list
 * with items and without, and a field present and absent. `words` are what a free text says.
 */
export function examplesOf(shape: Shape, dictionary: Dictionary, words = 'some'): unknown[] {
  const below = (inner: Shape, name: unknown): unknown[] => examplesOf(inner, dictionary, `${words} ${name}`);
  if (shape.examples) return shape.examples;
  switch (shape.kind) {
    case 'values':
      return shape.values;
    case 'union':
      return shape.parts.flatMap((part) => examplesOf(part, dictionary, words));
    case 'tuple':
      return combined(shape.parts.map((part, at) => below(part, at + 1)));
    case 'object': {
      const fields = shape.fields.map(({ name, shape, isRequired }) => [
        ...below(shape, name).map((value) => ({ [name]: value })),
        ...(isRequired ? [] : [{}]),
      ]);
      const limit = dictionary.interests.has('combinations') ? MORE_COMBINATIONS : undefined;
      return combined(fields, limit).map((parts) => Object.assign({}, ...parts));
    }
    case 'list': {
      const { item, min, max } = shape;
      const itemsOf = (length: number): unknown[][] => Array.from({ length }, (_, at) => below(item, at + 1));
      const lengths = new Set([Math.max(min, Math.min(2, max)), min]);
      const longest = max > 2 && max <= MAX_ITEMS ? [itemsOf(max).map(([first]) => first)] : [];
      return [...[...lengths].flatMap((length) => combined(itemsOf(length))), ...longest];
    }
    case 'number':
      return numbersOf(shape, dictionary.numbersFor(shape.field));
    case 'text':
      return [textOf(shape, words), ...dictionary.textsFor(shape.field)];
  }
}

function numbersOf({ min, max, step, isDiscrete }: Range, limits: number[]): number[] {
  const unit = isDiscrete || max - min <= 2 ? step : 1;
  const low = Number.isFinite(min) ? min : Math.min(0, max);
  const high = Number.isFinite(max) ? max : low + LARGE * unit;
  const steps = Math.round((high - low) / unit);
  const middle = Number.isFinite(max) ? [low + Math.round(steps / 2) * unit] : [];
  const spread = steps <= MAX_STEPS ? Array.from({ length: steps }, (_, at) => low + at * unit) : [low, ...middle];
  const near = limits.flatMap((limit) => neighboursOf(limit, Number.isInteger(limit) ? unit : step));
  const numbers = [...spread, high, ...near.filter((each) => each >= min && each <= max)].map(rounded);
  return [...new Set(numbers)].sort((a, b) => a - b);
}

function textOf({ format, pattern, min, max }: Text, words: string): string {
  const plain = format?.(10) ?? (pattern === undefined ? words : matchOf(pattern));
  return plain.padEnd(min, plain.at(-1)).slice(0, max);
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

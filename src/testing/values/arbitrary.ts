import fc, { type Arbitrary } from 'fast-check';
import { type Range, rounded, type Shape, type Text } from './shape.ts';

const FAR = 1_000_000;

/** Random values of a shape. They shrink toward a plain one, such as `1` or `'a'`. */
export function arbitraryOf(shape: Shape): Arbitrary<unknown> {
  switch (shape.kind) {
    case 'values':
      return fc.constantFrom(...shape.values);
    case 'union':
      return either(shape.parts.map(arbitraryOf));
    case 'tuple':
      return fc.tuple(...shape.parts.map(arbitraryOf));
    case 'object':
      return fc.record<Record<string, unknown>, string>(
        Object.fromEntries(shape.fields.map(({ name, shape }) => [name, arbitraryOf(shape)])),
        {
          requiredKeys: shape.fields.flatMap(({ name, isRequired }) => (isRequired ? name : [])),
          noNullPrototype: true,
        },
      );
    case 'list': {
      const item = arbitraryOf(shape.item);
      return plainFirst(shape.min, Math.min(shape.max, shape.min + 3), (minLength, maxLength) =>
        fc.array(item, { minLength, maxLength }),
      );
    }
    case 'number':
      return numbers(shape);
    case 'text':
      return texts(shape);
  }
}

function numbers(range: Range): Arbitrary<unknown> {
  const choices = (range.isDiscrete ? [range.step] : [1, range.step]).flatMap((step) => {
    const [least, most] = [Math.ceil(rounded(range.min / step)), Math.floor(rounded(range.max / step))];
    const min = Math.max(least, Math.min(most, 0) - FAR);
    const max = Math.min(most, Math.max(least, 0) + FAR);
    const scaled = (from: number, to: number): Arbitrary<number> =>
      fc.integer({ min: from, max: to }).map(
        (times) => rounded(times * step),
        (value) => Math.round((typeof value === 'number' ? value : Number.NaN) / step),
      );
    return min > max ? [] : [plainFirst(min, max, scaled), fc.constantFrom(rounded(min * step), rounded(max * step))];
  });
  return choices.length > 0 ? either(choices) : fc.constant(range.min);
}

function texts({ format, pattern, min, max }: Text): Arbitrary<unknown> {
  if (format) return fc.integer({ min: 10, max: 28 }).map(format);
  if (pattern !== undefined) return fc.stringMatching(new RegExp(pattern));
  // The tools really run, so what is drawn holds nothing that a shell or a path would act on.
  const unit = fc.constantFrom(...'abcxyzABC019');
  return plainFirst(min, Math.min(max, min + 10), (minLength, maxLength) => fc.string({ unit, minLength, maxLength }));
}

/** Nothing and zero are drawn too, but as the plain value they would let most invariants hold by accident. */
function plainFirst(
  min: number,
  max: number,
  within: (min: number, max: number) => Arbitrary<unknown>,
): Arbitrary<unknown> {
  return min < 1 && max >= 1 ? either([within(1, max), within(1, max), within(min, 0)]) : within(min, max);
}

function either(choices: Arbitrary<unknown>[]): Arbitrary<unknown> {
  return fc.oneof({ withCrossShrink: true }, ...choices);
}

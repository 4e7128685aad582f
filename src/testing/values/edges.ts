import { type Range, rounded } from './shape.ts';

/** A range of up to this many steps is scanned in full. */
const FULL_SCAN = 2000;
/** Every number of two significant digits, from 0.1 to a billion. Limits tend to be round. */
const ROUND = Array.from({ length: 900 }, (_, at) => rounded((10 + (at % 90)) * 10 ** (Math.floor(at / 90) - 2)));

/** Two numbers that are one step apart, and get different answers. */
export type Edge = [low: number, high: number];

/** Asks across a range, and narrows each change of answer by bisection. */
export function edgesIn(range: Range, answerFor: (number: number) => unknown): Edge[] {
  const at = (steps: number): number => rounded(steps * range.step);
  const points = pointsIn(range);
  const answers = points.map((steps) => answerFor(at(steps)));
  return points.slice(1).flatMap((point, before): Edge[] => {
    if (answers[before] === answers[before + 1]) return [];
    let [low, high] = [points[before] as number, point];
    while (high - low > 1) {
      const middle = Math.floor((low + high) / 2);
      if (answerFor(at(middle)) === answers[before]) low = middle;
      else high = middle;
    }
    return [[at(low), at(high)]];
  });
}

/** Where to ask, in steps from zero and in order. */
function pointsIn({ min, max, step }: Range): number[] {
  const [first, last] = [Math.ceil(rounded(min / step)), Math.floor(rounded(max / step))];
  if (last - first <= FULL_SCAN) return Array.from({ length: last - first + 1 }, (_, at) => first + at);
  const round = ROUND.map((number) => Math.round(number / step));
  const points = new Set([
    first,
    last,
    0,
    ...round,
    ...round.map((steps) => steps + 1),
    ...round.map((steps) => -steps),
  ]);
  return [...points]
    .filter((steps) => Number.isSafeInteger(steps) && steps >= first && steps <= last)
    .sort((a, b) => a - b);
}

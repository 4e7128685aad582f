import { isObject } from '../../../src/json/is-object.ts';
import type { Path } from '../../trace/changes.ts';

export interface Difference {
  path: Path;
  before: unknown;
  after: unknown;
}

const CONTEXT = 60;

/** The first place at which two JSON values differ. Fields named `ignored` do not count. */
export function firstDifference(
  before: unknown,
  after: unknown,
  ignored: string,
  path: Path = [],
): Difference | undefined {
  if (before === after) return undefined;
  const areLists = Array.isArray(before) && Array.isArray(after);
  if (!areLists && !(isObject(before) && isObject(after))) return { path, before, after };
  for (const key of Object.keys({ ...before, ...after })) {
    if (key === ignored) continue;
    const found = firstDifference(Object(before)[key], Object(after)[key], ignored, [...path, areLists ? +key : key]);
    if (found) return found;
  }
  return undefined;
}

/** A text in three parts: what it shares with another at the start, what is its own, and what they share at the end. */
export function against(text: string, other: string): [string, string, string] {
  const shortest = Math.min(text.length, other.length);
  let [start, end] = [0, 0];
  while (start < shortest && text[start] === other[start]) start++;
  while (start + end < shortest && text.at(-1 - end) === other.at(-1 - end)) end++;
  // Whole words read better than the letters that happen to differ.
  const isInWord = (at: number): boolean => /^[\p{L}\p{N}\p{Cs}]{2}$/u.test(text.slice(Math.max(0, at - 1), at + 1));
  while (start > 0 && isInWord(start)) start--;
  while (end > 0 && isInWord(text.length - end)) end--;
  const [head, tail] = [text.slice(0, start), text.slice(text.length - end)];
  return [
    head.length > 2 * CONTEXT ? `…${head.slice(-CONTEXT)}` : head,
    text.slice(start, text.length - end),
    tail.length > 2 * CONTEXT ? `${tail.slice(0, CONTEXT)}…` : tail,
  ];
}

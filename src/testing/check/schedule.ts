import type { Detour, Item, Menu } from './moves.ts';

/** A detour by name, and the value for it if it takes one. */
export interface Selection {
  name: string;
  value?: unknown;
}

/** A detour at its place in a variant. */
export interface Choice extends Selection, Omit<Item, 'value'> {
  /** Counted from the variant's start. */
  point: number;
  /** Whether it counts against `depth`. */
  isDisturbance?: boolean;
}

/** A choice that a variant has made. */
export interface Taken extends Choice {
  /** How often it was passed by since the choice before. Unlike `point`, that outlasts the removal of earlier ones. */
  passes: number;
  menu?: Menu;
}

/** A detour that is open at a point. */
export interface OpenDetour {
  detour: Detour;
  isDisturbance: boolean;
}

/** A point at which a variant can take a detour. */
interface Point {
  number: number;
  open: readonly OpenDetour[];
  /** How often each detour has been passed by since the last choice. */
  passes: ReadonlyMap<string, number>;
  taken: readonly Taken[];
}

/** Says which detour to take at a point. Without one, the variant makes the ordinary move. */
export type Schedule = (point: Point) => Selection | undefined;

/** The name of the variant with no detour. Any other is its choices, such as `4.crash+7.deny`. */
const ORDINARY = 'ordinary';

export function scheduleOf(choices: readonly Choice[]): Schedule {
  return ({ number, taken }) => (choices[taken.length]?.point === number ? choices[taken.length] : undefined);
}

export function spentBy(choices: readonly Choice[]): { calls: number; depth: number } {
  return {
    calls: choices.reduce((sum, { calls = 0 }) => sum + calls, 0),
    depth: choices.filter(({ isDisturbance }) => isDisturbance).length,
  };
}

/** It can be pasted between single quotes, whatever a value holds. */
export function variantName(choices: readonly Choice[]): string {
  const escaped = (value: unknown): string =>
    JSON.stringify(value).replace(/[%+'\\]|[^ -~]/gu, (each) => (each === "'" ? '%27' : encodeURIComponent(each)));
  const names = choices.map(
    ({ point, name, value }) => `${point}.${name}${value === undefined ? '' : `=${escaped(value)}`}`,
  );
  return names.join('+') || ORDINARY;
}

/** The choices that a variant's name stands for, or nothing if it is no such name. */
export function choicesIn(variant: string): Choice[] | undefined {
  if (variant === ORDINARY) return [];
  try {
    return variant.split('+').map((each) => {
      const [, point, name, json] = /^(\d+)\.(\w+)(?:=(.+))?$/.exec(each) as string[];
      return { point: Number(point), name: name as string, value: json && JSON.parse(decodeURIComponent(json)) };
    });
  } catch {
    return undefined;
  }
}

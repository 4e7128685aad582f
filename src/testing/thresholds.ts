import { type AnyStateMachine, StateMachine } from 'xstate';
import { isObject } from '../history/json.ts';
import { partsOf } from './chart-parts.ts';

// A slip such as `>` for `>=` shows at one value of a range, which neither its ends nor a random draw would hit.

/** A number that is no index and no part of a name. */
const NUMBER = /(?<![\w$.[])\d[\d_]*(?:\.\d+)?(?:e\d+)?(?![\w$])/g;

/**
 * The numbers that are written in some functions, and in the guards of some machines, each with its neighbours.
 * The largest come first, since the smallest are mostly counts.
 */
export function thresholdsIn(code: readonly unknown[]): number[] {
  const functions = code.flatMap((each) => (each instanceof StateMachine ? guardsOf(each) : each));
  const source = functions.filter((each) => typeof each === 'function').join('\n');
  const written = (source.match(NUMBER) ?? []).map((text) => Number(text.replaceAll('_', '')));
  const around = (value: number): number[] =>
    [0, -1, 1].map((side) => Number((value + side * (Number.isInteger(value) ? 1 : 0.01)).toPrecision(15)));
  return [...new Set(written.sort((a, b) => b - a).flatMap(around))];
}

/** Copies of a JSON value, each with one of its numbers set to a threshold. */
export function atThresholds(value: unknown, thresholds: readonly number[]): unknown[] {
  if (typeof value === 'number') return [...thresholds];
  if (Array.isArray(value))
    return value.slice(0, 1).flatMap((item) => atThresholds(item, thresholds).map((each) => value.with(0, each)));
  return Object.entries(isObject(value) ? value : {}).flatMap(([key, field]) =>
    atThresholds(field, thresholds).map((each) => ({ ...(value as object), [key]: each })),
  );
}

function guardsOf(machine: AnyStateMachine): unknown[] {
  const inline = partsOf(machine).transitions.map(({ guard }) => guard);
  const within = (guard: unknown): unknown[] => [guard, ...(Object(guard).guards ?? []).flatMap(within)];
  return [...inline, ...Object.values(machine.implementations.guards)].flatMap(within);
}

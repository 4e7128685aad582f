import { type Check, checkFields, count, name } from '../../fields.ts';
import { isObject } from '../../json/is-object.ts';
import { recordOf, someValues } from '../option-checks.ts';

/** What `anyModel` takes. */
export interface AnyModelOptions {
  /** The most tool calls in one variant, those of sub-agents included. 6 by default. */
  calls?: number;
  /** The inputs to try, by tool name. A tool that has none here gets inputs drawn from its schema. */
  inputs?: Record<string, readonly unknown[]>;
  /** What the model says at the end. By default a word, or a value drawn from the agent's `output` schema. */
  answer?: string;
  /** How many variants are chosen at random after the search. 50 by default. */
  samples?: number;
  /** Decides what is drawn. 0 by default, so that every run is the same. */
  seed?: number;
}

/** A model that may do anything, for the `script` of `checkAgent`. */
export interface AnyModel extends Required<Omit<AnyModelOptions, 'answer'>>, Pick<AnyModelOptions, 'answer'> {
  readonly type: 'anyModel';
}

export const valuesByTool = recordOf(someValues, 'an object with an array of one value or more for each tool name');

const bounded =
  (least: number): Check =>
  (value) =>
    count(least)(Number.isFinite(value) ? value : undefined);

const FIELDS: Record<keyof AnyModelOptions, Check> = {
  calls: bounded(1),
  inputs: valuesByTool,
  answer: name,
  samples: bounded(0),
  seed: (value) => (Number.isInteger(value) ? undefined : 'a whole number'),
};

/**
 * A model that calls any tool, on offer or not, in any order, alone or in parallel.
 *
 * @example
 * await checkAgent({
 *   world, agent, prompt, invariants,
 *   script: anyModel({ calls: 6, inputs: { choose: [{ sku: 'hat' }, { sku: 'tv' }] } }),
 * });
 */
export function anyModel(options: AnyModelOptions = {}): AnyModel {
  checkFields('anyModel', options, FIELDS);
  const { calls = 6, inputs = {}, answer, samples = 50, seed = 0 } = options;
  return { type: 'anyModel', calls, inputs, answer, samples, seed };
}

export function isAnyModel(script: unknown): script is AnyModel {
  return isObject(script) && script.type === 'anyModel';
}

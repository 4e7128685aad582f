import fc, { type Arbitrary, type GeneratorValue } from 'fast-check';
import { isObject } from '../../json/is-object.ts';
import { canonical } from '../../json/text.ts';
import { messageOf } from '../../thrown.ts';
import { isZodSchema, jsonSchemaOf, type Parse } from '../../tools/schema.ts';
import { quote } from '../quote.ts';
import { arbitraryOf } from '../values/arbitrary.ts';
import { type Dictionary, neighboursOf } from '../values/dictionary.ts';
import { ROOT_FIELD, shapeOf } from '../values/shape.ts';
import type { Item, Menu } from './moves.ts';

/** The values to try in one place, such as a tool's input. */
export interface Values {
  /** Each is tried in every state. */
  listed: readonly unknown[];
  /** Of a schema that takes too many to list, some more to try once in each state of the workflow. */
  probes: readonly Item[];
  arbitrary: Arbitrary<unknown>;
}

/** Where values come from, and how an error names them. */
export interface Source {
  /** The option that gives them, as in `inputs.refund`. */
  option: string;
  given: readonly unknown[] | undefined;
  /** A zod schema or JSON Schema. A tool that the API defines has none. */
  schema: unknown;
  parse: Parse;
  seed: number;
  dictionary: Dictionary;
}

const DRAWS = 300;
/** A schema that takes no more values than this has them all listed. */
const FEW = 8;
const PROBES = 12;

/** The values that were given, or else values drawn from the schema. Throws unless the schema takes them. */
export async function valuesOf(source: Source): Promise<Values> {
  const { option, given, parse } = source;
  for (const value of given ?? []) {
    const { problem } = await parse(value);
    if (problem !== undefined)
      throw new TypeError(`checkAgent: \`${option}\` has ${quote(value)}, which breaks the schema. ${problem}`);
  }
  if (given) return { listed: given, probes: [], arbitrary: fc.constantFrom(...given) };
  return draw(source).catch((cause: unknown) => {
    const why = messageOf(cause);
    throw new TypeError(`checkAgent: no value could be drawn from a schema (${why}). Pass \`${option}\`.`, { cause });
  });
}

async function draw({ schema, parse, seed, dictionary }: Source): Promise<Values> {
  if (!isObject(schema)) throw new Error('there is none');
  const shape = shapeOf(isZodSchema(schema) ? jsonSchemaOf(schema) : schema);
  const arbitrary = arbitraryOf(shape);
  const isValid = async (value: unknown): Promise<boolean> => (await parse(value)).problem === undefined;
  const runs = { seed, numRuns: DRAWS };
  const firstValid = async (values: readonly unknown[]): Promise<unknown[]> => {
    const valid: unknown[] = [];
    for (const value of new Map(values.map((each) => [canonical(each), each])).values())
      if (valid.length < PROBES && (await isValid(value))) valid.push(value);
    return valid;
  };
  const valid = await firstValid(fc.sample(arbitrary, runs));
  if (valid.length === 0) throw new Error(`it refused all of ${DRAWS}`);
  if (valid.length <= FEW) return { listed: valid, probes: [], arbitrary: fc.constantFrom(...valid) };
  // The smallest counterexample to "no value is valid" is the plainest valid value.
  const noneIsValid = fc.asyncProperty(arbitrary, async (value) => !(await isValid(value)));
  const { counterexample } = await fc.check(noneIsValid, runs);
  const listed = counterexample ?? valid.slice(0, 1);
  const edges = (await firstValid(atLimits(listed[0], dictionary))).map((value) => ({ value, isEdge: true }));
  const probes = [...edges, ...valid.map((value) => ({ value }))].map((item) => ({ ...item, isProbe: true }));
  dictionary.limits.watch(shape, [...listed, ...probes.map(({ value }) => value)]);
  return { listed, probes, arbitrary };
}

/** Copies of a value, each with one number at or beside a limit. */
function atLimits(value: unknown, dictionary: Dictionary, field = ROOT_FIELD): unknown[] {
  if (Array.isArray(value)) return atLimits(value[0], dictionary, field).map((each) => value.with(0, each));
  if (isObject(value))
    return Object.keys(value).flatMap((key) =>
      atLimits(value[key], dictionary, key).map((each) => ({ ...value, [key]: each })),
    );
  if (typeof value !== 'number') return [];
  return dictionary.numbersFor(field).flatMap((limit) => neighboursOf(limit, Number.isInteger(limit) ? 1 : 0.01));
}

/** All but the first value, which is the ordinary move's. */
export function menuOf(values: Values, hasProbes: boolean): Menu {
  return {
    items: () => [...values.listed.slice(1).map((value) => ({ value })), ...(hasProbes ? values.probes : [])],
    draw: (pick) => drawn(values, pick),
    plainer: (value) => plainer(values, value),
  };
}

export function drawn({ arbitrary }: Values, pick: GeneratorValue): unknown {
  return fc.sample(arbitrary, { seed: pick(fc.integer), numRuns: 1 })[0];
}

/** Plainer values that might do in this one's place. */
export function* plainer({ listed, probes, arbitrary }: Values, value: unknown): Iterable<unknown> {
  if (probes.length === 0 || canonical(value) === canonical(listed[0])) return;
  yield listed[0];
  if (arbitrary.canShrinkWithoutContext(value)) yield* arbitrary.shrink(value, undefined).map((each) => each.value);
}

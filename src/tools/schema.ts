import type { BetaTool } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import * as z from 'zod';
import { copyJson } from '../json/sendable.ts';
import { messageOf } from '../thrown.ts';
import { checkKeywords, unicodePattern } from './keywords.ts';
import { findRefused, outlineOf } from './outline.ts';
import { isPlainlyStrict, strictSubsetOf } from './strict.ts';
import { type Subschema, subschemasOf } from './subschemas.ts';

/** A JSON Schema whose top is an object. */
export type JsonSchema = { type: 'object'; [keyword: string]: unknown };

export type InputSchema = z.core.$ZodType | JsonSchema;

export type Parsed = { value: unknown; problem?: undefined } | { problem: string };

/** Checks input. It answers at once whenever it can, and its promise never rejects. */
export type Parse = (input: unknown) => Parsed | Promise<Parsed>;

/** Gives the definition that the API is sent, and the check of input against the whole schema. Throws, naming the tool. */
export function readSchema(
  tool: Omit<BetaTool, 'input_schema'>,
  input: InputSchema,
): { definition: BetaTool; parse: Parse } {
  const refusal = (why: string, cause?: unknown): TypeError =>
    new TypeError(`Tool ${JSON.stringify(tool.name)}: ${why}`, { cause });
  const isZod = isZodSchema(input);
  if (!isZod && isForeign(input)) throw refusal('`input` must be a zod 4 schema or JSON Schema.');
  try {
    const schema: Subschema = copyJson(isZod ? jsonSchemaOf(input) : input);
    if (schema.type === 'object') {
      const targets = subschemasOf(schema);
      if (!isZod) for (const each of targets.keys()) checkKeywords(each);
      return {
        definition: { ...tool, ...schemaForApi(tool, schema, targets) } as BetaTool,
        parse: isZod ? (value) => parseWith(input, value) : jsonSchemaParser(schema),
      };
    }
  } catch (error) {
    const advice = tool.strict ? 'Fix it, or leave out `strict`' : 'Describe the input with plain JSON types';
    throw refusal(`its input schema cannot be used (${messageOf(error)}). ${advice}.`, error);
  }
  throw refusal(
    'the API needs an object at the top of an input schema, and no union. Wrap it, as in z.object({ value: schema }).',
  );
}

/** The check of a value that the API is never told the schema of. Throws on a schema that cannot be used. */
export function parserFor(schema: z.core.$ZodType | Subschema): Parse {
  if (isZodSchema(schema)) return (value) => parseWith(schema, value);
  if (isForeign(schema)) throw new TypeError('it is neither a zod 4 schema nor JSON Schema');
  const copy = copyJson(schema);
  for (const each of subschemasOf(copy).keys()) checkKeywords(each);
  return jsonSchemaParser(copy);
}

/** A schema of another library, such as zod 3 or Valibot. */
function isForeign(schema: object): boolean {
  return Object.values(schema).some(
    (each) => typeof each === 'function' || typeof Object(each).validate === 'function',
  );
}

/** One schema that the API refuses fails every request, so such a schema is told in the description, beside an outline. */
function schemaForApi(
  { strict, description = '' }: Omit<BetaTool, 'input_schema'>,
  schema: Subschema,
  targets: Map<Subschema, unknown>,
): { input_schema: Subschema; description?: string } {
  // The strict subset has no bounds, so only the top can be at fault there.
  const refused = findRefused(schema, strict ? [] : targets.keys());
  if (strict) {
    if (refused) throw new TypeError(`the API refuses ${refused}`);
    const subset = strictSubsetOf(schema);
    return { input_schema: isPlainlyStrict(schema) ? schema : subset };
  }
  if (!refused) return { input_schema: schema };
  const whole = JSON.stringify({ ...schema, $schema: undefined });
  return {
    description: `${description}\n\nThe input must match this JSON Schema: ${whole}`.trimStart(),
    input_schema: outlineOf(schema, targets),
  };
}

/** Loaded by the first call of a tool that has JSON Schema, so that other programs never carry it. */
let validator: typeof import('./validator.ts') | undefined;

function jsonSchemaParser(schema: Subschema): Parse {
  let problemOf: ((input: unknown) => string | undefined) | undefined;
  return function parse(value): Parsed | Promise<Parsed> {
    if (!validator) {
      return import('./validator.ts').then((loaded) => {
        validator = loaded;
        return parse(value);
      }, failure);
    }
    try {
      if (!problemOf) {
        const copy = copyJson(schema);
        problemOf = validator.checkerOf(copy, subschemasOf(copy), unicodePattern);
      }
      const problem = problemOf(value);
      return problem === undefined ? { value } : { problem };
    } catch (error) {
      return failure(error);
    }
  };
}

export function isZodSchema(schema: unknown): schema is z.core.$ZodType {
  return '_zod' in Object(schema);
}

/** The model writes a schema's input, in which a field with a default is optional. A named schema is put at the top. */
export function jsonSchemaOf(schema: z.core.$ZodType): Subschema {
  const whole: Subschema = z.toJSONSchema(schema, { io: 'input' });
  const { $schema: _, $ref, ...rest } = whole;
  return $ref ? { ...(subschemasOf(whole).get(whole) as Subschema), ...rest } : rest;
}

/**
 * Runs a zod schema once, and gives a promise only if something in it did. No public method does that: `safeParseAsync`
 * always waits, and trying `safeParse` first would run an async refinement twice and drop its rejection.
 */
export function parseWith(schema: z.core.$ZodType, value: unknown): Parsed | Promise<Parsed> {
  try {
    const result = schema._zod.run({ value, issues: [] }, { async: true });
    return result instanceof Promise ? result.then(parsedFrom).catch(failure) : parsedFrom(result);
  } catch (error) {
    return failure(error);
  }
}

function parsedFrom({ value, issues }: z.core.ParsePayload): Parsed {
  if (issues.length === 0) return { value };
  const worded = issues.slice(0, 20).map((issue) => z.core.util.finalizeIssue(issue, undefined, z.config()));
  return { problem: z.prettifyError({ issues: worded }) };
}

export function failure(error: unknown): Parsed {
  return { problem: messageOf(error) };
}

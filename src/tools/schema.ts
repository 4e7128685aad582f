import type { BetaTool } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import * as z from 'zod';
import { copyJson, messageOf } from '../history/json.ts';
import { compileJsonSchema, resolve } from './json-schema.ts';

/** A JSON Schema whose top is an object. */
export type JsonSchema = { type: 'object'; [keyword: string]: unknown };

export type InputSchema = z.core.$ZodType | JsonSchema;

export type Parsed = { value: unknown; problem?: undefined } | { problem: string };

type Parse = (input: unknown) => Parsed | Promise<Parsed>;

/** The JSON Schema that the API is sent, and the check that input goes through. Throws, naming the tool. */
export function readSchema(tool: string, schema: InputSchema): { jsonSchema: BetaTool.InputSchema; parse: Parse } {
  const refusal = (why: string, cause?: unknown): TypeError =>
    new TypeError(`Tool ${JSON.stringify(tool)}: ${why}`, { cause });
  const isZod = isZodSchema(schema);
  if (
    !isZod &&
    Object.values(schema).some((value) => typeof value === 'function' || typeof Object(value).validate === 'function')
  ) {
    throw refusal('`input` must be a zod 4 schema or JSON Schema.');
  }
  let jsonSchema: Record<string, unknown>;
  let parse: Parse;
  try {
    jsonSchema = copyJson(isZod ? jsonSchemaOf(schema) : schema);
    parse = isZod ? (input) => parseWith(schema, input) : parserOf(jsonSchema);
  } catch (error) {
    throw refusal(
      `its input schema cannot be used (${messageOf(error)}). Describe the input with plain JSON types.`,
      error,
    );
  }
  if (jsonSchema.type !== 'object' || 'anyOf' in jsonSchema || 'oneOf' in jsonSchema || 'allOf' in jsonSchema) {
    throw refusal(
      'the API needs an object at the top of an input schema, and no union. Wrap it, as in z.object({ value: schema }).',
    );
  }
  return { jsonSchema: jsonSchema as BetaTool.InputSchema, parse };
}

function parserOf(jsonSchema: Record<string, unknown>): Parse {
  const problemOf = compileJsonSchema(jsonSchema);
  return (value) => {
    const problem = problemOf(value);
    return problem === undefined ? { value } : { problem };
  };
}

export function isZodSchema(schema: unknown): schema is z.core.$ZodType {
  return '_zod' in Object(schema);
}

/** The model writes a schema's input, in which a field with a default is optional. A named schema is put at the top. */
export function jsonSchemaOf(schema: z.core.$ZodType): Record<string, unknown> {
  const { $schema: _, $ref, ...jsonSchema } = z.toJSONSchema(schema, { io: 'input' });
  return $ref ? { ...(resolve(jsonSchema, $ref) as object), ...jsonSchema } : jsonSchema;
}

/** Always async: trying a schema synchronously first would run an async refinement twice, and drop its rejection. */
export function parseWith(schema: z.core.$ZodType, input: unknown): Promise<Parsed> {
  return z.safeParseAsync(schema, input).then(
    ({ data, error }): Parsed =>
      error ? { problem: z.prettifyError({ issues: error.issues.slice(0, 20) }) } : { value: data },
    (error: unknown) => ({ problem: messageOf(error) }),
  );
}

import type { BetaTool } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import * as z from 'zod';
import { copyJson, isObject, messageOf } from '../history/json.ts';

/** A JSON Schema whose top is an object. */
export type JsonSchema = { type: 'object'; [keyword: string]: unknown };

export type InputSchema = z.core.$ZodType | JsonSchema;

export type Parsed = { value: unknown; problem?: undefined } | { problem: string };

const SUBSCHEMAS = /^(items|prefixItems|additionalProperties|(any|one|all)Of)$/;
const NAMED_SUBSCHEMAS = /^(properties|patternProperties|\$defs|definitions)$/;
const IMPLIED_TYPES = [
  ['object', /^(properties|required)$/],
  ['array', /^(items|m(in|ax)Items)$/],
  ['string', /^(pattern|m(in|ax)Length)$/],
  ['number', /^m(in|ax)imum$/],
] as const;

/** The JSON Schema that the API is sent, and the check that input goes through. Throws, naming the tool. */
export function readSchema(
  tool: string,
  schema: InputSchema,
): { jsonSchema: BetaTool.InputSchema; parse: (input: unknown) => Parsed | Promise<Parsed> } {
  const refusal = (why: string, cause?: unknown): TypeError =>
    new TypeError(`Tool ${JSON.stringify(tool)}: ${why}`, { cause });
  const isZod = isZodSchema(schema);
  if (
    !isZod &&
    Object.values(schema).some((value) => typeof value === 'function' || typeof Object(value).validate === 'function')
  )
    throw refusal('`input` must be a zod 4 schema or JSON Schema.');
  let jsonSchema: Record<string, unknown>;
  let validator: z.core.$ZodType;
  try {
    jsonSchema = copyJson(isZod ? jsonSchemaOf(schema) : schema);
    validator = isZod ? schema : z.fromJSONSchema(withTypes(jsonSchema) as typeof jsonSchema);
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
  return { jsonSchema: jsonSchema as BetaTool.InputSchema, parse: (input) => parseWith(validator, input) };
}

/** zod passes over a subschema that has no `type`, so the type that its keywords imply is written in. */
function withTypes(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(withTypes);
  if (!isObject(schema)) return schema;
  const typed = { ...schema };
  for (const [keyword, value] of Object.entries(schema)) {
    if (SUBSCHEMAS.test(keyword)) typed[keyword] = withTypes(value);
    if (NAMED_SUBSCHEMAS.test(keyword)) {
      typed[keyword] = Object.fromEntries(Object.entries(Object(value)).map(([name, each]) => [name, withTypes(each)]));
    }
    typed.type ??= IMPLIED_TYPES.find(([, keywords]) => keywords.test(keyword))?.[0];
  }
  return typed;
}

export function isZodSchema(schema: unknown): schema is z.core.$ZodType {
  return '_zod' in Object(schema);
}

/** The model writes a schema's input, in which a field with a default is optional. */
export function jsonSchemaOf(schema: z.core.$ZodType): Record<string, unknown> {
  const { $schema: _, ...jsonSchema } = z.toJSONSchema(schema, { io: 'input' });
  return jsonSchema;
}

/** Stays synchronous unless the schema has an async refinement. */
export function parseWith(schema: z.core.$ZodType, input: unknown): Parsed | Promise<Parsed> {
  const outcome = schema['~standard'].validate(input);
  const read = (result: Awaited<typeof outcome>): Parsed =>
    result.issues ? { problem: z.prettifyError({ issues: result.issues.slice(0, 20) }) } : { value: result.value };
  return outcome instanceof Promise
    ? outcome.then(read, (error: unknown) => ({ problem: messageOf(error) }))
    : read(outcome);
}

import { dereference, type Schema } from '@cfworker/json-schema';
import type { Tool } from '../index.ts';
import type { ListedTool } from './client.ts';
import { isSchema, subschemas } from './subschemas.ts';

const UNIONS = ['anyOf', 'oneOf', 'allOf'] as const;
const FIELD_NAME = /^[\w.-]{1,64}$/;

/**
 * A tool as the API is told of it. One schema that the API refuses fails every request, so such a schema goes into the
 * description, whole, and an outline of its fields stands in for it.
 */
export function definitionOf(name: string, tool: ListedTool): Tool['definition'] {
  const description = tool.description ?? tool.title ?? '';
  const { $schema: _, ...schema }: Schema = structuredClone(tool.inputSchema);
  if (isSendable(schema)) return { name, description, input_schema: { ...schema, type: 'object' } };
  return {
    name,
    description: `${description}\n\nThe input must match this JSON Schema: ${JSON.stringify(schema)}`.trimStart(),
    input_schema: { type: 'object', properties: outline(schema) },
  };
}

function isSendable(schema: Schema): boolean {
  return (
    !schema.$ref &&
    !UNIONS.some((union) => union in schema) &&
    Object.keys(schema.properties ?? {}).every((field) => FIELD_NAME.test(field)) &&
    !subschemas(schema).some(isOldDraft)
  );
}

/** The API reads draft 2020-12, in which these forms are invalid. */
function isOldDraft({ items, exclusiveMinimum, exclusiveMaximum }: Schema): boolean {
  return Array.isArray(items) || typeof exclusiveMinimum === 'boolean' || typeof exclusiveMaximum === 'boolean';
}

/** The fields of every branch, each with the types that it may have. */
function outline(schema: Schema): Record<string, object> {
  const targets = dereference(schema);
  const branchesOf = (roots: unknown[]): Schema[] => {
    const found = new Set(roots.filter(isSchema));
    for (const node of found) {
      const next = [targets[node.__absolute_ref__ ?? ''], ...UNIONS.flatMap((union) => node[union] ?? [])];
      for (const branch of next.filter(isSchema)) found.add(branch);
    }
    return [...found];
  };
  const fields = new Map<string, unknown[]>();
  for (const [field, value] of branchesOf([schema]).flatMap(({ properties }) => Object.entries(properties ?? {})))
    if (FIELD_NAME.test(field)) fields.set(field, [...(fields.get(field) ?? []), value]);
  return Object.fromEntries(
    [...fields].map(([field, values]) => {
      const types = [...new Set(branchesOf(values).flatMap(({ type }) => type ?? []))];
      return [field, types.length === 0 ? {} : { type: types.length === 1 ? types[0] : types }];
    }),
  );
}

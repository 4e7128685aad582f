import { type Schema, schemaArrayKeyword, schemaKeyword, schemaMapKeyword } from '@cfworker/json-schema';

export function isSchema(value: unknown): value is Schema {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A schema and every schema inside it. A `default` or an example that looks like one is not among them. */
export function subschemas(schema: unknown, found: Schema[] = []): Schema[] {
  if (!isSchema(schema)) return found;
  found.push(schema);
  for (const [keyword, value] of Object.entries(schema)) {
    const holdsMany = Array.isArray(value) ? schemaArrayKeyword[keyword] : schemaMapKeyword[keyword];
    if (holdsMany === true) for (const each of Object.values(value ?? {})) subschemas(each, found);
    else if (schemaKeyword[keyword] === true) subschemas(value, found);
  }
  return found;
}

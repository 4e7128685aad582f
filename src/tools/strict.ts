import { transformJSONSchema } from '@anthropic-ai/sdk/lib/transform-json-schema';
import type { BetaToolUnion } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { isObject } from '../json/is-object.ts';
import { copyJson } from '../json/sendable.ts';
import { childrenOf, fieldsOf, type Subschema, subschemasOf } from './subschemas.ts';

const PLAIN_KEYWORD = /^(type|(additionalP|p)roperties|required|items|enum|const|anyOf|description|title|default)$/;

/**
 * A schema in the subset that the API can hold the model to. Constraints outside it go into descriptions, so the whole
 * schema must still be checked here. Throws on what the subset cannot express.
 */
export function strictSubsetOf(whole: Subschema): Subschema {
  const root = copyJson(whole);
  for (const schema of subschemasOf(root).keys()) {
    const { properties, additionalProperties = !properties && schema !== root, patternProperties } = schema;
    // The API closes every object, so the model could only ever fill a record with `{}`.
    if (isOfObjects(schema) && fieldsOf(schema).length === 0 && (additionalProperties || patternProperties))
      throw new TypeError('it has a record, which must become an array of { key, value }');
    if (schema.items === false || Array.isArray(schema.items))
      throw new TypeError('it has a tuple, which must become an object');
    if (schema.$ref) schema.$ref = String(schema.$ref).replace('#/definitions/', '#/$defs/');
  }
  // The SDK converts `$defs` alone, and would put `definitions` into the description.
  const { definitions, ...rest } = root;
  const strict = transformJSONSchema(
    definitions ? { ...rest, $defs: { ...definitions, ...Object(rest.$defs) } } : rest,
  );
  for (const { allOf } of partsOf(strict))
    if ((allOf as Subschema[] | undefined)?.some(({ $ref }) => $ref))
      throw new TypeError('it has a $ref in an `allOf`, which must be written out');
  return strict;
}

/** Whether a schema has only the plainest keywords of the subset, so that it can be sent as its author wrote it. */
export function isPlainlyStrict(schema: unknown): boolean {
  return (
    isObject(schema) &&
    Object.keys(schema).every((keyword) => PLAIN_KEYWORD.test(keyword)) &&
    (schema.additionalProperties === false || !isOfObjects(schema)) &&
    [schema.const, schema.enum].flat().every((value) => value !== Object(value)) &&
    childrenOf({ ...schema, additionalProperties: null }).every(isPlainlyStrict)
  );
}

function isOfObjects({ type }: Subschema): boolean {
  return [type].flat().includes('object');
}

/** The schemas that `root` leads to, through `$ref`s and `next`. Throws on recursion. */
export function partsOf(root: Subschema, next: (schema: Subschema) => unknown[] = childrenOf): Subschema[] {
  const targets = subschemasOf(root);
  const parts = new Set<Subschema>();
  function visit(schema: unknown, path: unknown[]): void {
    if (path.includes(schema)) throw new TypeError('it is recursive, so it must be written out to a fixed depth');
    if (!isObject(schema) || parts.has(schema)) return;
    parts.add(schema);
    for (const each of [targets.get(schema), ...next(schema)]) visit(each, [...path, schema]);
  }
  visit(root, []);
  return [...parts];
}

/** Throws if the strict tools and the answer's schema, taken together, pass the API's limits for one request. */
export function checkStrictLimits(definitions: readonly BetaToolUnion[], output: Subschema | undefined): void {
  const owners = definitions.flatMap((tool): [name: string, schema: Subschema][] =>
    'strict' in tool && tool.strict
      ? [[JSON.stringify(tool.name), 'input_schema' in tool ? tool.input_schema : {}]]
      : [],
  );
  const check = (count: number, limit: number, what: string, advice: string): void => {
    if (count <= limit) return;
    throw new TypeError(
      `createAgent: the API takes ${limit} ${what}, and there are ${count}: see ${owners.map(([name]) => name).join(', ')}. ${advice}`,
    );
  };
  check(owners.length, 20, 'strict tools', 'Take `strict` off some.');
  if (output) owners.push(['`output`', output]);
  let [optional, unions] = [0, 0];
  // A definition counts once, and only if something refers to it.
  for (const schema of owners.flatMap(([, root]) => partsOf(root, (each) => childrenOf({ ...each, $defs: null })))) {
    for (const [name, field] of fieldsOf(schema) as [string, Subschema][]) {
      if (!(schema.required as string[] | undefined)?.includes(name)) optional++;
      if (field.anyOf || Array.isArray(field.type)) unions++;
    }
  }
  check(optional, 24, 'optional fields in all strict schemas together', 'Make some required.');
  check(unions, 16, 'fields of a union or nullable type in all strict schemas together', 'Give some one type.');
}

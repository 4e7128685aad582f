import { isObject } from '../json/is-object.ts';
import { fieldsOf, type Subschema, UNIONS } from './subschemas.ts';

const FIELD_NAME = /^[\w.-]{1,64}$/;

/** What the API would refuse in a tool's schema, if anything. It reads draft 2020-12 alone. */
export function findRefused(root: Subschema, subschemas: Iterable<Subschema>): string | undefined {
  const keyword = ['$ref', ...UNIONS].find((each) => each in root);
  if (keyword) return `\`${keyword}\` at its top`;
  for (const [name] of fieldsOf(root)) if (!FIELD_NAME.test(name)) return `the key ${JSON.stringify(name)}`;
  for (const { items, exclusiveMinimum, exclusiveMaximum, $id } of subschemas) {
    const hasFlag = typeof exclusiveMinimum === 'boolean' || typeof exclusiveMaximum === 'boolean';
    if (hasFlag || Array.isArray(items) || /#./.test($id as string)) return 'a form older than draft 2020-12';
  }
  return undefined;
}

/** A schema that the API takes in the place of one that it would refuse: the fields of every branch, with their types. */
export function outlineOf(root: Subschema, targets: Map<Subschema, unknown>): Subschema {
  const branchesOf = (schemas: unknown[]): Subschema[] => {
    const found = new Set(schemas.filter(isObject));
    for (const schema of found) {
      for (const branch of [targets.get(schema), ...UNIONS.flatMap((union) => schema[union])])
        if (isObject(branch)) found.add(branch);
    }
    return [...found];
  };
  const fields = new Map<string, unknown[]>();
  for (const [name, schema] of branchesOf([root]).flatMap(fieldsOf))
    if (FIELD_NAME.test(name)) fields.set(name, [...(fields.get(name) ?? []), schema]);
  const typed = [...fields].map(([name, schemas]) => {
    const types = [...new Set(branchesOf(schemas).flatMap(({ type }) => type ?? []))];
    return [name, types.length === 0 ? {} : { type: types.length === 1 ? types[0] : types }];
  });
  return { type: 'object', properties: Object.fromEntries(typed) };
}

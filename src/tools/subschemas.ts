import { isObject } from '../json/is-object.ts';

/** A JSON Schema, or one inside it, that is not just `true` or `false`. */
export type Subschema = Record<string, unknown>;

const HOLDS_BY_NAME = /^(\$defs|definitions|(patternP|p)roperties|dependen(cies|tSchemas))$/;
const HOLDS =
  /^((additional|unevaluated)(Items|Properties)|(prefixI|i)tems|(all|any|one)Of|contains|propertyNames|not|if|then|else)$/;

export const UNIONS = ['anyOf', 'oneOf', 'allOf'];

/** What stands where a schema holds other schemas. A `default` or an example that looks like one is not among them. */
export function childrenOf(schema: Subschema): unknown[] {
  return Object.entries(schema).flatMap(([keyword, value]) => {
    if (!HOLDS_BY_NAME.test(keyword)) return (HOLDS.test(keyword) && value !== null ? value : []) as unknown[];
    // In `dependencies`, a list holds names.
    return Object.values(value ?? {}).filter((child) => keyword !== 'dependencies' || !Array.isArray(child));
  });
}

export function fieldsOf({ properties }: Subschema): [name: string, schema: unknown][] {
  return Object.entries(properties ?? {});
}

/** A schema and every schema inside it, each with what its `$ref` points at. Throws on a reference to nothing. */
export function subschemasOf(root: Subschema): Map<Subschema, unknown> {
  const bases = new Map<Subschema, string>();
  const named = new Map<string, Subschema>([['schema:/#', root]]);
  function visit(schema: unknown, parentBase: string): void {
    if (!isObject(schema) || bases.has(schema)) return;
    const { $id, $anchor, $dynamicAnchor } = schema;
    const [base, fragment] = typeof $id === 'string' ? locate($id, parentBase) : [parentBase];
    for (const name of [fragment, $anchor, $dynamicAnchor]) {
      if (name === undefined) continue;
      if ((named.get(`${base}#${name}`) ?? schema) !== schema)
        throw new TypeError(`two of its parts are named ${JSON.stringify(name || $id)}`);
      named.set(`${base}#${name}`, schema);
    }
    bases.set(schema, base);
    for (const child of childrenOf(schema)) visit(child, base);
  }
  function follow(ref: unknown, from: string): unknown {
    if (ref === undefined) return undefined;
    const [base, fragment] = locate(String(ref), from);
    // zod leaves a "%" in a schema's name as it is.
    const [anchor, ...steps] = fragment.replace(/(%[\da-f]{2})+/gi, decodeURIComponent).split('/');
    let target: unknown = named.get(`${base}#${anchor}`);
    for (const step of steps)
      target = Object.getOwnPropertyDescriptor(Object(target), step.replaceAll('~1', '/').replaceAll('~0', '~'))?.value;
    if (!isSchema(target)) throw new TypeError(`the $ref ${JSON.stringify(ref)} points at nothing in it`);
    // It may stand under a keyword that JSON Schema does not know, such as OpenAPI's `components`.
    visit(target, base);
    return target;
  }
  visit(root, 'schema:/');
  const targets = new Map<Subschema, unknown>();
  for (const [schema, base] of bases) {
    follow(schema.$dynamicRef, base);
    const target = follow(schema.$ref, base);
    for (let next = target; next; next = targets.get(next as Subschema))
      if (next === schema) throw new TypeError(`the $ref ${JSON.stringify(schema.$ref)} leads only to itself`);
    targets.set(schema, target);
  }
  return targets;
}

export function isSchema(value: unknown): boolean {
  return isObject(value) || typeof value === 'boolean';
}

function locate(uri: string, base: string): [base: string, fragment: string] {
  const [absolute = '', fragment = ''] = new URL(uri, base).href.split('#');
  return [absolute, fragment];
}

// This file is loaded on demand. It imports no code of ours, which a bundler would have to split off the main entry.
import { dereference, type OutputUnit, type Schema, validate } from '@cfworker/json-schema';
import type { Subschema } from './subschemas.ts';

const MAX_PROBLEMS = 20;
const MAX_PROBLEM_CHARS = 1000;
/** Far above real input. Branches that look alike and refer back to their union cost a power of the input's depth. */
const MAX_REFERENCES = 200_000;

/** Errors that only say that the errors after them exist. */
const HEADINGS = /^(\$\w+|\w*[pP]roperties|\w*[iI]tems|allOf|if)$/;
const BOUNDS = /^(min|max|unique)/;

/**
 * Gives a function that says what is wrong with an input, if anything. It takes over `root`, which has passed
 * `checkKeywords`. `targets` holds each of its subschemas, with what that refers to.
 */
export function checkerOf(
  root: Subschema,
  targets: Map<Subschema, unknown>,
  unicodePattern: (pattern: string) => string,
): (input: unknown) => string | undefined {
  for (const schema of targets.keys()) modernise(schema, unicodePattern);
  // With no draft the library takes the keywords of all of them, but for this one.
  const isDynamic = !root.$schema && [...targets.keys()].some(({ $dynamicRef }) => $dynamicRef);
  const options = { draft: isDynamic ? ('2020-12' as const) : undefined, formatAssertions: false, shortCircuit: false };
  const known = dereference(root as Schema);
  for (const [schema, target] of targets) {
    // A reference means what it meant when the tool was defined, even where the library would not have found it.
    if (target !== undefined) known[(schema.__absolute_ref__ ?? schema.$ref) as string] = target as Schema;
    for (const union of ['anyOf', 'oneOf'])
      if (union in schema) schema[union] = (schema[union] as unknown[]).map((branch) => withTagsFirst(branch, targets));
  }
  let references = 0;
  const counted = new Proxy(known, {
    get(_, key): unknown {
      if (typeof key === 'string' && ++references > MAX_REFERENCES)
        throw new RangeError(`Checking it would follow over ${MAX_REFERENCES} references. Nest it less deeply.`);
      return known[key as string];
    },
  });
  return (input) => {
    references = 0;
    const { valid, errors } = validate(input, root as Schema, options, counted);
    return valid ? undefined : describeErrors(errors);
  };
}

/** Rewrites in place what OpenAPI, draft 4 and other regex engines say in forms of their own. */
function modernise(schema: Subschema, unicodePattern: (pattern: string) => string): void {
  // Many schemas carry an `id` as a label, and the library would take it for an address.
  delete schema.id;
  if (String(schema.$schema).includes('draft-04')) delete schema.$schema;
  for (const [exclusive, bound] of Object.entries({ exclusiveMinimum: 'minimum', exclusiveMaximum: 'maximum' }))
    if (typeof schema[exclusive] === 'boolean') schema[exclusive] = schema[exclusive] ? schema[bound] : undefined;
  const { nullable, type, pattern, patternProperties } = schema;
  if (nullable === true && type) schema.type = [type, 'null'].flat();
  if (typeof pattern === 'string') schema.pattern = unicodePattern(pattern);
  if (patternProperties) {
    const entries = Object.entries(patternProperties).map(([key, each]) => [unicodePattern(key), each]);
    schema.patternProperties = Object.fromEntries(entries);
  }
}

/**
 * The library checks every branch of a union to the bottom. This makes it look at a branch's required fields and tags
 * first, so a recursive union costs one pass, and a branch that was not meant reports only why.
 */
function withTagsFirst(branch: unknown, targets: Map<Subschema, unknown>): unknown {
  const shape: Schema = Object(targets.get(branch as Subschema) ?? branch);
  // Draft 7 ignores what stands beside a `$ref`.
  if (shape.$ref) return branch;
  const tags = Object.entries(shape.properties ?? {}).flatMap(([name, field]) => {
    const { $ref, const: tag, enum: tags }: Schema = Object(field);
    return $ref || (tag === undefined && !tags) ? [] : [[name, { const: tag, enum: tags }]];
  });
  const gate = { required: shape.required, properties: Object.fromEntries(tags) };
  // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's keyword
  return { if: gate, then: branch, else: gate };
}

function describeErrors(errors: OutputUnit[]): string {
  const lines = new Set<string>();
  for (const { keyword, instanceLocation, error } of errors) {
    if (lines.size === MAX_PROBLEMS) break;
    if (HEADINGS.test(keyword) && !BOUNDS.test(keyword)) continue;
    const path = decodeURIComponent(instanceLocation.slice(1).replaceAll('/', '.')).replaceAll('~1', '/');
    const line = `input${path.replaceAll('~0', '~')}: ${keyword === 'false' ? 'It is not allowed.' : error}`;
    lines.add(line.slice(0, MAX_PROBLEM_CHARS));
  }
  return [...lines].join('\n');
}

import { isObject } from '../../../json/is-object.ts';
import type { Submission } from '../submission.ts';
import { isDraft2020, isRecursive, nodesOf, resolve, type Schema } from './json-schema.ts';
import { isCustom } from './tools.ts';

// Docs: structured-outputs. The words of the errors are as reported.

const MAX_STRICT_TOOLS = 20;
const MAX_OPTIONAL = 24;
const MAX_UNIONS = 16;

const UNSUPPORTED = new RegExp(
  '^((exclusiveM|m)(in|ax)imum|multipleOf|(min|max)(Length|Contains|Properties)|maxItems|uniqueItems|contains|' +
    'prefixItems|patternProperties|propertyNames|oneOf|not|if|dependent(Required|Schemas))$',
);
const FORMATS = /^(date-time|time|date|duration|email|hostname|uri|ipv4|ipv6|uuid)$/;
/** A backreference, a word boundary or a lookaround, where no backslash escapes it. */
const UNSUPPORTED_IN_PATTERN = /(?<!\\)(\\\\)*(\\[1-9bB]|\(\?<?[=!])/;

/** Strict tools and the output format take a subset of JSON Schema, and share their limits. */
export function findStrictProblem({ request, input }: Submission): string | undefined {
  const schemas = new Map<string, Schema>();
  for (const [index, tool] of (input.tools ?? []).entries()) {
    if (isCustom(tool) && tool.strict) schemas.set(`tools.${index}.custom`, tool.input_schema);
  }
  if (schemas.size > MAX_STRICT_TOOLS)
    return `Too many strict tools (${schemas.size}). The limit is ${MAX_STRICT_TOOLS}.`;
  const format = request.output_config?.format ?? request.output_format;
  if (format) schemas.set('output_config.format.schema', Object(format.schema));

  let optional = 0;
  let unions = 0;
  for (const [path, root] of schemas) {
    if (!isDraft2020(root)) return `${path}: JSON schema is invalid. It must match JSON Schema draft 2020-12`;
    if (isRecursive(root)) return `${path}: Circular reference detected. Recursive schemas are not supported`;
    for (const node of nodesOf(root)) {
      const problem = nodeProblem(node, root);
      if (problem) return `${path}: ${problem}`;
      for (const [key, property] of Object.entries<Schema>(Object(node.properties))) {
        if (!(node.required as string[] | undefined)?.includes(key)) optional++;
        if (property.anyOf || Array.isArray(property.type)) unions++;
      }
    }
  }
  if (optional > MAX_OPTIONAL) {
    return `Schemas contains too many optional parameters (${optional}) (limit: ${MAX_OPTIONAL}).`;
  }
  if (unions <= MAX_UNIONS) return undefined;
  return `Schemas contains too many parameters with union types (${unions}) (limit: ${MAX_UNIONS}).`;
}

function nodeProblem(node: Schema, root: Schema): string | undefined {
  const { type, format, pattern, allOf } = node;
  const subject = `For '${type ?? 'any'}' type,`;
  const keyword = Object.keys(node).find((key) => UNSUPPORTED.test(key));
  if (keyword) return `${subject} property '${keyword}' is not supported`;
  // SDK: lib/transform-json-schema.ts.
  if (!['type', 'anyOf', 'allOf', 'enum', 'const', '$ref'].some((key) => key in node))
    return 'A schema must have a type';
  if ([type].flat().includes('object') && node.additionalProperties !== false) {
    return `${subject} 'additionalProperties' must be explicitly set to false`;
  }
  if (Number(node.minItems) > 1) return `${subject} 'minItems' values other than 0 or 1 are not supported`;
  if (typeof format === 'string' && !FORMATS.test(format)) return `${subject} format '${format}' is not supported`;
  if (typeof pattern === 'string' && UNSUPPORTED_IN_PATTERN.test(pattern))
    return `Unsupported regex feature in ${pattern}`;
  if (Array.isArray(node.enum) && node.enum.some((value) => isObject(value) || Array.isArray(value))) {
    return 'Complex types within enums are not supported';
  }
  if ('$ref' in node && !resolve(root, node.$ref)) return `External $ref is not supported: ${node.$ref}`;
  return Array.isArray(allOf) && allOf.some((part) => part.$ref) ? 'allOf with $ref is not supported' : undefined;
}

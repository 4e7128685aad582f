import { dereference, type Schema, Validator } from '@cfworker/json-schema';
import type { Tool } from '../index.ts';
import { subschemas } from './subschemas.ts';

const TYPES = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];
const MAX_PROBLEMS = 20;

/**
 * The check of a tool's input against its whole schema, of any draft. Throws if no input could be checked.
 * A foreign schema may use `$id`, anchors and `unevaluated*`, which the main entry's small validator leaves out.
 */
export function validatorOf(inputSchema: Record<string, unknown>): Tool['parse'] {
  const schema: Schema = structuredClone(inputSchema);
  schema.type ??= 'object';
  if (![schema.type].flat().includes('object')) throw new Error('its input is not an object');
  const targets = dereference(schema);
  for (const node of subschemas(schema)) {
    if (node.$ref && targets[node.__absolute_ref__ ?? node.$ref] === undefined)
      throw new Error(`its input schema refers to ${JSON.stringify(node.$ref)}, which it does not hold`);
    if ([node.type ?? []].flat().some((type) => !TYPES.includes(type)))
      throw new Error(`its input schema has the unknown type ${JSON.stringify(node.type)}`);
    if (node.required !== undefined && !Array.isArray(node.required))
      throw new Error('its input schema has a `required` that is not a list of names');
    if (node.pattern !== undefined) node.pattern = unicodePattern(node.pattern);
  }
  const validator = new Validator(schema, schema.$schema ? undefined : '2020-12', false);
  return (input) => {
    try {
      const { valid, errors } = validator.validate(input);
      if (valid) return { value: input };
      const lines = errors.slice(0, MAX_PROBLEMS).map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`);
      return { problem: lines.join('\n') };
    } catch (error) {
      return { problem: `It could not be checked against the tool's schema: ${error}` };
    }
  };
}

/** Servers in other languages write `\_` and `[\w-.]`, which mean the same here but are refused in Unicode mode. */
function unicodePattern(pattern: string): string {
  const strict = pattern.replaceAll(/\\[wds]-|\\./gis, (token) => {
    if (token.length === 3) return `${token.slice(0, 2)}\\x2d`;
    return /[ -/:-@[-`{-~]/.test(token.charAt(1)) ? `\\x${token.charCodeAt(1).toString(16)}` : token;
  });
  try {
    return new RegExp(strict, 'u').source;
  } catch {
    throw new Error(`its input schema has the pattern ${JSON.stringify(pattern)}, which JavaScript cannot read`);
  }
}

import type { BetaTool, BetaToolUnion } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type { Submission } from '../submission.ts';
import { isDraft2020, isRecursive } from './json-schema.ts';
import { type Fields, fieldProblem } from './shape.ts';

const FIELDS: Fields<BetaTool> = {
  name: true,
  input_schema: true,
  allowed_callers: false,
  cache_control: false,
  defer_loading: false,
  description: false,
  eager_input_streaming: false,
  input_examples: false,
  strict: false,
  type: false,
};

export function isCustom(tool: BetaToolUnion): tool is BetaTool {
  return (tool.type ?? 'custom') === 'custom';
}

export function findToolProblem({ request: { tools } }: Submission): string | undefined {
  if (!tools?.length) return undefined;
  for (const [index, tool] of tools.entries()) {
    const problem = isCustom(tool) && (fieldProblem(tool, FIELDS) ?? customToolProblem(tool));
    if (problem) return `tools.${index}.custom.${problem}`;
  }
  // Reported.
  const names = tools.flatMap((tool) => ('name' in tool ? [tool.name] : []));
  if (new Set(names).size < names.length) return 'tools: Tool names must be unique.';
  // Docs: tool-search-tool.
  const areDeferred = tools.every((tool) => 'defer_loading' in tool && tool.defer_loading);
  return areDeferred ? 'At least one tool must have defer_loading=false. All tools cannot be deferred.' : undefined;
}

function customToolProblem(tool: BetaTool): string | undefined {
  const { name, input_schema: schema, allowed_callers: callers } = tool;
  // Reported. Docs: define-tools still says 64 characters.
  if (!/^[\w-]{1,128}$/.test(name)) return "name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'";
  // SDK: BetaTool.
  if (schema.type !== 'object') return "input_schema.type: Input should be 'object'";
  if (!isDraft2020(schema)) return 'input_schema: JSON schema is invalid. It must match JSON Schema draft 2020-12';
  // Reported, both.
  if (['oneOf', 'allOf', 'anyOf'].some((keyword) => keyword in schema)) {
    return 'input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level';
  }
  if (Object.keys(schema.properties ?? {}).some((key) => !/^[\w.-]{1,64}$/.test(key))) {
    return "input_schema.properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'";
  }
  // Docs: tool-search-tool.
  if (tool.defer_loading && tool.cache_control) return 'cache_control: cannot be set on a tool with defer_loading';
  // Docs: programmatic-tool-calling.
  if (!callers?.some((caller) => caller !== 'direct')) return undefined;
  if (tool.strict) return 'strict: is not supported with programmatic calling';
  return isRecursive(schema) ? 'input_schema: Circular $ref detected' : undefined;
}

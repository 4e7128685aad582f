import type { BetaTool, BetaToolUnion } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { messageOf } from '../thrown.ts';
import { isDeferred, nameOfTool } from './definition.ts';
import { partsOf } from './strict.ts';

/** Throws on tool definitions whose fields are each valid, and which together get every request refused. */
export function checkCombinations(definitions: readonly BetaToolUnion[]): void {
  // The `configs` of an MCP toolset may load some of its tools.
  if (definitions.length > 0 && definitions.every((tool) => isDeferred(tool) && !Object(tool).configs))
    throw new TypeError('createAgent: every tool has `defer_loading`. Take it off one, or add a tool search.');
  for (const tool of definitions) {
    const problem = problemOf(tool as BetaTool);
    if (problem) throw new TypeError(`createAgent: the API refuses the tool "${nameOfTool(tool)}": ${problem}.`);
  }
}

function problemOf({
  defer_loading,
  cache_control,
  strict,
  allowed_callers,
  input_schema,
}: BetaTool): string | undefined {
  if (defer_loading && cache_control) return 'it has `defer_loading`, so put its `cache_control` on another tool';
  if (!allowed_callers?.some((caller) => caller !== 'direct')) return undefined;
  if (strict) return '`allowed_callers` lets code call it, so take `strict` off';
  try {
    return void partsOf(input_schema ?? {});
  } catch (error) {
    return `\`allowed_callers\` lets code call it, and ${messageOf(error)}`;
  }
}

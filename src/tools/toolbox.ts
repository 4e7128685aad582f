import type { BetaRunnableTool } from '@anthropic-ai/sdk/lib/tools/BetaRunnableTool';
import type { BetaTool, BetaToolUnion } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { copyJson, isObject, messageOf } from '../history/json.ts';
import { type JsonSchema, readSchema } from './schema.ts';
import { checkToolName, type Tool } from './tool.ts';

/** One of ours, one of the SDK's runnable tools, or the definition of a tool that the API runs. */
export type AnyTool<Context = unknown> = Tool<Context> | BetaRunnableTool | Exclude<BetaToolUnion, BetaTool>;

/** Sorts an agent's tools into the definitions that are sent and the tools that run here. */
export function readTools(entries: readonly AnyTool<never>[]): {
  definitions: BetaToolUnion[];
  tools: Map<string, Tool>;
} {
  const tools = new Map<string, Tool>();
  const names = new Set<string>();
  const definitions = entries.map((entry, index): BetaToolUnion => {
    const tool = runnable(entry, index);
    const definition = tool?.definition ?? copyJson(entry as BetaToolUnion);
    if (!('name' in definition)) return definition;
    if (names.has(definition.name))
      throw new TypeError(`createAgent: two tools are named ${JSON.stringify(definition.name)}. Rename one.`);
    names.add(definition.name);
    if (tool) tools.set(definition.name, tool);
    return definition;
  });
  return { definitions, tools };
}

function runnable(entry: unknown, index: number): Tool | undefined {
  if (isObject(entry) && typeof entry.run === 'function') {
    if ('definition' in entry) return entry as unknown as Tool;
    if (typeof entry.name === 'string' && !('input' in entry)) return fromSdk(entry as unknown as BetaRunnableTool);
  } else if (isObject(entry) && typeof entry.type === 'string' && entry.type !== 'custom') {
    return undefined;
  }
  throw new TypeError(
    `createAgent: tools[${index}] is not a tool that can run. Make it with defineTool({ name, description, input, run }). For an agent use asTool(), and await and spread a list of tools.`,
  );
}

function fromSdk(tool: BetaRunnableTool): Tool {
  const { name } = tool;
  const { run: _, parse: __, close: ___, ...definition } = tool;
  checkToolName(name);
  const schema = 'input_schema' in tool ? readSchema(name, tool.input_schema as JsonSchema) : undefined;
  return {
    name,
    definition: copyJson(definition) as BetaTool,
    parse(input) {
      try {
        const value: unknown = tool.parse ? tool.parse(input) : input;
        // `betaTool` and `mcpTool` hand the input back unchecked.
        return value === input && schema ? schema.parse(input) : { value };
      } catch (error) {
        return { problem: messageOf(error) };
      }
    },
    run(input, { signal, toolCallId }) {
      const toolUse = { type: 'tool_use' as const, id: toolCallId, name, input };
      return tool.run(input, { toolUse, toolUseBlock: toolUse, signal });
    },
  };
}

import type { BetaClientRunnableToolType, BetaToolRunContext } from '@anthropic-ai/sdk/lib/tools/BetaRunnableTool';
import type { BetaTool } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { copyJson } from '../json/sendable.ts';
import { type AnyInput, PARAM_FIELDS } from './policy.ts';
import { failure, type JsonSchema, readSchema } from './schema.ts';
import { checkToolName, type Tool, type ToolContext } from './tool.ts';

/** One of the SDK's runnable tools. Its `run` gets what ours do, beside what the SDK's runner passes. */
export type SdkTool<Context = unknown> = BetaClientRunnableToolType & {
  parse?: (input: unknown) => unknown;
  run: (input: AnyInput, options: BetaToolRunContext & ToolContext<Context>) => unknown;
};

const CUSTOM_FIELDS = [...Object.keys(PARAM_FIELDS), 'name', 'description', 'input_schema'];
const BUILT_IN_FIELDS = [
  ...Object.keys(PARAM_FIELDS),
  'name',
  'display_height_px',
  'display_width_px',
  'display_number',
  'enable_zoom',
  'max_characters',
];

/** Only the API's fields are read: the others are the tool's own, and may be secrets. */
export function fromSdk(tool: SdkTool, isBuiltIn: boolean): Tool {
  const { name } = tool;
  checkToolName(name);
  const sent = isBuiltIn ? BUILT_IN_FIELDS : CUSTOM_FIELDS;
  // The tool's own order comes first, since the cache matches bytes. The rest may be getters of a class.
  const keys = [...Object.keys(tool).filter((key) => sent.includes(key)), ...sent];
  const fields = copyJson(Object.fromEntries(keys.map((key) => [key, Object(tool)[key]]))) as BetaTool;
  const schema = isBuiltIn ? undefined : readSchema(fields, fields.input_schema as JsonSchema);
  return {
    name,
    definition: schema?.definition ?? fields,
    parse(input) {
      try {
        const value = tool.parse ? tool.parse(input) : input;
        // `betaTool` and `mcpTool` hand the input back unchecked.
        return value === input && schema ? schema.parse(input) : { value };
      } catch (error) {
        return failure(error);
      }
    },
    run(input, { signal, toolCallId, context, progress }) {
      const toolUse = { type: 'tool_use' as const, id: toolCallId, name, input };
      return tool.run(input, { toolUse, toolUseBlock: toolUse, signal, toolCallId, context, progress });
    },
  };
}

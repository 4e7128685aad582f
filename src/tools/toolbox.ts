import type { BetaClientToolUnion, BetaToolUnion } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { type Check, checkFields, func, object, text } from '../fields.ts';
import { isObject } from '../json/is-object.ts';
import { copyJson } from '../json/sendable.ts';
import { CLIENT_TYPE } from './definition.ts';
import { type AnyInput, POLICY_FIELDS, policyIn, type ToolPolicy } from './policy.ts';
import { fromSdk, type SdkTool } from './sdk-tool.ts';
import type { LoopTool, OutsideTool, Tool } from './tool.ts';

/** The definition of a tool that the API runs. The loop has no say in its calls, so it takes no policy. */
type ServerTool = Exclude<BetaToolUnion, BetaClientToolUnion | { name: 'wait' }> & {
  [Field in keyof ToolPolicy]?: never;
};

/** One of ours or one of the SDK's runnable tools, with any policy spread over it, or the definition of a server tool. */
export type AnyTool<Context = unknown> =
  | ((Tool<Context> | OutsideTool<Context>) & { type?: never })
  | (SdkTool<Context> & ToolPolicy<AnyInput, Context>)
  | ServerTool;

/** The built-in tools that the client runs, and that the loop cannot serve. */
const UNSUPPORTED_TYPE = /_toolset_\d|^wait_\d/;

const TOOL_FIELDS: Record<string, Check> = {
  ...POLICY_FIELDS,
  name: text,
  definition: object,
  parse: func,
  run: func,
  parseOutput: func,
};

/** Sorts an agent's tools into the definitions that are sent and the tools that run here. */
export function readTools(entries: readonly AnyTool<never>[]): {
  definitions: BetaToolUnion[];
  tools: Map<string, LoopTool>;
} {
  const tools = new Map<string, LoopTool>();
  const names = new Set<string>();
  const definitions = entries.map((entry, index): BetaToolUnion => {
    const tool = readTool(isObject(entry) ? entry : {}, index);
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

/** The tool that runs here, or nothing for a server tool. */
function readTool(entry: Record<string, unknown>, index: number): LoopTool | undefined {
  const { name, type, input_schema, definition } = entry;
  const canRun = typeof entry.run === 'function';
  const owner = `createAgent: tools[${index}]`;
  if (typeof type === 'string' && type !== 'custom') return readBuiltIn(`${owner} (${type})`, entry, type, canRun);
  if (canRun && isObject(input_schema) && typeof name === 'string')
    return { ...policyIn(`${owner} (${name})`, entry), ...fromSdk(entry as unknown as SdkTool, false) };
  if ((canRun || entry.parseOutput) && isObject(definition)) return recheck(`${owner} (${definition.name})`, entry);
  throw new TypeError(
    `${owner} is not a tool that can run. Make it with defineTool({ name, description, input, run }). For an agent use asTool(), and await and spread a list of tools.`,
  );
}

function readBuiltIn(owner: string, entry: Record<string, unknown>, type: string, canRun: boolean): Tool | undefined {
  const refusal = (why: string): TypeError => new TypeError(`${owner} ${why}.`);
  if (UNSUPPORTED_TYPE.test(type))
    throw refusal('is a kind of client tool that turnchart cannot run. Make each action a tool with defineTool');
  const policy = policyIn(owner, entry);
  if (CLIENT_TYPE.test(type)) {
    if (!canRun) throw refusal('is run by the client, so no call to it could be answered. Add a `run` function to it');
    return { ...policy, ...fromSdk(entry as unknown as SdkTool, true) };
  }
  const [field] = canRun ? ['run'] : Object.keys(policy);
  if (field) throw refusal(`is run by the API, so \`${field}\` would have no effect. Take it off`);
  return undefined;
}

/** Checks a tool from `defineTool` again, since a spread may have changed it. Unknown fields that hold objects are the host's. */
function recheck(owner: string, entry: Record<string, unknown>): LoopTool {
  const settings: Record<string, unknown> = { parse: entry.parse };
  for (const key in entry)
    if (typeof entry[key] !== 'object' || key in TOOL_FIELDS || key === 'params' || key === 'input')
      settings[key] = entry[key];
  checkFields(owner, settings, TOOL_FIELDS, ['parse']);
  const tool = entry as unknown as LoopTool;
  if (tool.name !== tool.definition.name)
    throw new TypeError(`${owner} was given another \`name\`. Pass that name to defineTool.`);
  return tool;
}

import { abortSignal, checkFields, flag, func, name, object } from '../fields.ts';
import { defineTool, type Tool, type ToolPolicy, toolResult } from '../index.ts';
import { messageOf } from '../thrown.ts';
import { PARAM_FIELDS, POLICY_FIELDS, type ToolParams } from '../tools/policy.ts';
import { callTool, ListedTool, listTools, type McpClient } from './client.ts';
import { namer } from './names.ts';
import { type CallResult, contentOf } from './result.ts';

interface Policy<Context> extends ToolPolicy<Record<string, unknown>, Context> {
  /** More fields for the API's tool definition, such as `defer_loading`. */
  params?: ToolParams;
}

/** What `mcpTools` takes after the client. */
export interface McpToolsOptions<Context = unknown> {
  /** Goes before each name, with "_", to keep the tools of two servers apart. */
  prefix?: string;
  /** Believes the server's `readOnlyHint` and `idempotentHint`. Off by default. */
  trustAnnotations?: boolean;
  /** By the server's name for a tool, laid over the entry `'*'`, which is for all. `false` leaves a tool out. */
  policy?: Record<string, Policy<Context> | false>;
  /** Is told of each tool that cannot be used, and why. Warns on the console by default. */
  onSkip?: (skipped: { name: string; reason: string }) => void;
  /** Stops the listing. */
  signal?: AbortSignal;
}

const FIELDS = { prefix: name, trustAnnotations: flag, policy: object, onSkip: func, signal: abortSignal };

/** On the `run` of a tool from `mcpTools`, which survives when a host spreads the tool to change its policy. */
const FROM_MCP = Symbol.for('turnchart.fromMcp');

/** The longest delay of a timer. */
const NEVER_MS = 2 ** 31 - 1;

/**
 * The tools of a connected MCP client. Each is `exclusive` and runs at most once, unless the options say otherwise.
 *
 * @example
 * const tools = await mcpTools(mcp, { policy: { write_file: { needsApproval: true }, move_file: false } });
 * const agent = createAgent({ client, model: 'claude-sonnet-5-6', tools });
 */
export async function mcpTools<Context = unknown>(
  client: McpClient,
  options: McpToolsOptions<Context> = {},
): Promise<Tool<Context>[]> {
  if (typeof client?.callTool !== 'function')
    throw new TypeError('mcpTools: the first argument must be a Client of the official MCP SDK.');
  checkFields('mcpTools', options, FIELDS);
  const { prefix, trustAnnotations = false, onSkip = warn, signal } = options;
  for (const [name, policy] of Object.entries(options.policy ?? {})) if (policy !== false) checkPolicy(name, policy);
  const entries = await listTools(client, signal);
  const names = entries.map((entry) => String(Object(entry).name));
  const policyFor = policyLookup(options.policy ?? {}, names);
  const legalName = namer(names, prefix);
  const tools = new Map<string, Tool<Context>>();
  for (const [index, name] of names.entries()) {
    const policy = policyFor(name);
    if (!policy) continue;
    const tool = tools.has(legalName(name))
      ? 'another tool has its name'
      : toolOrReason(entries[index], (listed) =>
          toolOf(client, listed, legalName(name), { ...(trustAnnotations && policyFromHints(listed)), ...policy }),
        );
    if (typeof tool === 'string') onSkip({ name, reason: tool });
    else tools.set(tool.name, tool);
  }
  return [...tools.values()];
}

/** Whether a tool came from `mcpTools`. */
export function isMcpTool(tool: object): boolean {
  return Object(tool).run?.[FROM_MCP] === true;
}

/** The tool that `make` gives for an entry of the list, or why the entry cannot be used. */
function toolOrReason<Context>(entry: unknown, make: (listed: ListedTool) => Tool<Context>): Tool<Context> | string {
  const { data: listed, error } = ListedTool.safeParse(entry);
  if (!listed) return `its definition has a wrong ${error.issues[0]?.path.join('.') || 'shape'}`;
  if (listed.execution?.taskSupport === 'required') return 'it runs only as an MCP task';
  if (![listed.inputSchema.type ?? 'object'].flat().includes('object')) return 'its input is not an object';
  try {
    return make(listed);
  } catch (refusal) {
    // The policy was checked before, so the schema is at fault. The advice in the message is for a schema's author.
    return `its input schema cannot be used: ${messageOf((refusal as Error).cause ?? refusal)}`;
  }
}

/** JSON-RPC's codes for a request that could not be read, was invalid, or named an unknown method or wrong parameters. */
const TURNED_DOWN = [-32700, -32600, -32601, -32602];

function toolOf<Context>(client: McpClient, listed: ListedTool, name: string, policy: Policy<Context>): Tool<Context> {
  // A timeout of the host's replaces the client's own, which is a minute without progress.
  const timing = { timeout: policy.timeoutMs && NEVER_MS, resetTimeoutOnProgress: true };
  const tool = defineTool<{ type: 'object' }, Context>({
    ...policy,
    exclusive: policy.exclusive ?? !policy.readOnly,
    name,
    description: listed.description ?? listed.title ?? '',
    input: { ...listed.inputSchema, type: 'object' },
    run: (input, { signal, progress }) =>
      callTool(client, listed, input, { ...timing, signal, onprogress: progress }).then(
        (result) => contentOf(result as CallResult),
        // Unless the server turned the request down, it may have done the work and lost only its answer.
        (error: unknown) =>
          signal.aborted || TURNED_DOWN.includes(Object(error).code)
            ? Promise.reject(error)
            : toolResult({ content: messageOf(error), isUncertain: true }),
      ),
  });
  Object.assign(tool.run, { [FROM_MCP]: true });
  // Most servers name their draft in every tool. That matters to the check of input, and is wasted tokens to the model.
  const { $schema: _, ...input_schema } = tool.definition.input_schema;
  return { ...tool, definition: { ...tool.definition, input_schema } };
}

function policyFromHints({ annotations }: ListedTool): Pick<ToolPolicy, 'readOnly' | 'idempotent'> {
  return { readOnly: annotations?.readOnlyHint === true, idempotent: annotations?.idempotentHint === true };
}

function checkPolicy<Context>(name: string, policy: Policy<Context>): void {
  const owner = `mcpTools: the policy of ${JSON.stringify(name)}`;
  checkFields(owner, policy, { ...POLICY_FIELDS, params: object });
  if (policy.params) checkFields(`${owner}: params`, policy.params, PARAM_FIELDS);
}

/** Throws on a name that the server lacks: a misspelt one must not leave the real tool ungated. */
function policyLookup<Context>(
  byName: Record<string, Policy<Context> | false>,
  names: readonly string[],
): (name: string) => Policy<Context> | false {
  const entries = new Map(Object.entries(byName));
  const stray = [...entries.keys()].find((name) => name !== '*' && !names.includes(name));
  if (stray !== undefined) {
    throw new TypeError(
      `mcpTools: \`policy\` names ${JSON.stringify(stray)}, which the server does not list. Use one of ${JSON.stringify(names)}.`,
    );
  }
  const general = entries.get('*') ?? {};
  return (name) => {
    const own = entries.get(name) ?? (general && {});
    if (!own) return false;
    const base = general || {};
    return { ...laidOver(base, own), params: laidOver(base.params, own.params) };
  };
}

/** A field that is set to undefined must not lift the gate that `'*'` puts on every tool. */
function laidOver<Fields extends object>(base: Fields | undefined, own: Fields | undefined): Fields {
  const fields = [...Object.entries(base ?? {}), ...Object.entries(own ?? {})];
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined)) as Fields;
}

function warn({ name, reason }: { name: string; reason: string }): void {
  console.warn(`turnchart: the MCP tool ${JSON.stringify(name)} was left out, because ${reason}.`);
}

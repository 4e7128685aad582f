import * as z from 'zod';
import { defineTool, type Tool, type ToolPolicy } from '../index.ts';
import { callTool, ListedTool, listTools, type McpClient } from './client.ts';
import { definitionOf } from './definition.ts';
import { namer } from './names.ts';
import { type CallResult, contentOf } from './result.ts';
import { validatorOf } from './validate.ts';

type Policy<Context> = ToolPolicy<Record<string, unknown>, Context>;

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

const Options = z.strictObject({
  prefix: z.string().optional(),
  trustAnnotations: z.boolean().optional(),
  policy: z.record(z.string(), z.union([z.literal(false), z.looseObject({})], 'Expected a policy or false')).optional(),
  onSkip: z.function().optional(),
  signal: z.instanceof(AbortSignal).optional(),
});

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
  const { error } = Options.safeParse(options);
  if (error) throw new TypeError(`mcpTools: the options are wrong.\n${z.prettifyError(error)}`);
  const { prefix, trustAnnotations = false, onSkip = warn, signal } = options;
  const entries = await listTools(client, signal);
  const names = entries.map((entry) => String(Object(entry).name));
  const policyFor = policies(options.policy ?? {}, names);
  const legalName = namer(names, prefix);
  const tools = new Map<string, Tool<Context>>();
  for (const [index, name] of names.entries()) {
    const policy = policyFor(name);
    if (!policy) continue;
    const offer = tools.has(legalName(name)) ? 'another tool has its name' : read(entries[index], legalName(name));
    if (typeof offer === 'string') onSkip({ name, reason: offer });
    else tools.set(legalName(name), toolOf(client, offer, { ...(trustAnnotations && hinted(offer)), ...policy }));
  }
  return [...tools.values()];
}

interface Offer extends Pick<Tool, 'definition' | 'parse'> {
  listed: ListedTool;
}

/** A listed tool, or why it cannot be used. */
function read(entry: unknown, name: string): Offer | string {
  const { data: listed, error } = ListedTool.safeParse(entry);
  if (!listed) return `its definition has a wrong ${error.issues[0]?.path.join('.') || 'shape'}`;
  if (listed.execution?.taskSupport === 'required') return 'it runs only as an MCP task';
  try {
    return { listed, parse: validatorOf(listed.inputSchema), definition: definitionOf(name, listed) };
  } catch (problem) {
    return (problem as Error).message;
  }
}

function toolOf<Context>(
  client: McpClient,
  { listed, definition, parse }: Offer,
  policy: Policy<Context>,
): Tool<Context> {
  // A timeout of the host's replaces the client's own, which is a minute without progress.
  const timing = { timeout: policy.timeoutMs && NEVER_MS, resetTimeoutOnProgress: true };
  const tool = defineTool<{ type: 'object' }, Context>({
    ...policy,
    exclusive: policy.exclusive ?? !policy.readOnly,
    name: definition.name,
    description: '',
    input: { type: 'object' },
    run: async (input, { signal, progress }) =>
      contentOf((await callTool(client, listed, input, { ...timing, signal, onprogress: progress })) as CallResult),
  });
  return { ...tool, definition, parse };
}

function hinted({ listed: { annotations } }: Offer): Pick<ToolPolicy, 'readOnly' | 'idempotent'> {
  return { readOnly: annotations?.readOnlyHint === true, idempotent: annotations?.idempotentHint === true };
}

/** Throws on a name that the server lacks: a misspelt one must not leave the real tool ungated. */
function policies<Context>(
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
    const own = entries.get(name);
    if (own === undefined) return general;
    // A field that is set to undefined must not lift the gate that `'*'` puts on every tool.
    return own && { ...general, ...Object.fromEntries(Object.entries(own).filter(([, value]) => value !== undefined)) };
  };
}

function warn({ name, reason }: { name: string; reason: string }): void {
  console.warn(`turnchart: the MCP tool ${JSON.stringify(name)} was left out, because ${reason}.`);
}

import * as z from 'zod';

interface RequestOptions {
  signal?: AbortSignal;
  timeout?: number;
  resetTimeoutOnProgress?: boolean;
  onprogress?: (progress: unknown) => void;
}

/** A connected `Client` of `@modelcontextprotocol/sdk` 1.x or `@modelcontextprotocol/client` 2.x. */
export interface McpClient {
  getServerCapabilities(): { tools?: object } | undefined;
  request(request: never, resultSchema: never, options?: never): Promise<unknown>;
  callTool(params: never, ...rest: never[]): Promise<unknown>;
}

/** A tool as its server lists it. */
export const ListedTool = z.object({
  name: z.string().min(1),
  title: z.string().nullish(),
  description: z.string().nullish(),
  inputSchema: z.record(z.string(), z.unknown()),
  annotations: z.object({ readOnlyHint: z.unknown().optional(), idempotentHint: z.unknown().optional() }).nullish(),
  execution: z.object({ taskSupport: z.unknown().optional() }).nullish(),
});
export type ListedTool = z.output<typeof ListedTool>;

const Page = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });

const MAX_PAGES = 1000;

/** Every entry of the server's list, unchecked: the SDK's `listTools` refuses a whole page for one odd tool. */
export async function listTools(client: McpClient, signal: AbortSignal | undefined): Promise<unknown[]> {
  const capabilities = client.getServerCapabilities();
  if (!capabilities) throw new Error('mcpTools: the client is not connected. Await client.connect(transport) first.');
  if (!capabilities.tools) return [];
  const pages: unknown[][] = [];
  let cursor: string | undefined;
  do {
    if (pages.length === MAX_PAGES)
      throw new Error(`mcpTools: the server's tool list had not ended after ${MAX_PAGES} pages. Check its nextCursor.`);
    const request = { method: 'tools/list', params: cursor ? { cursor } : {} };
    // The 1.x client never removes its listener from a signal, so each page gets one of its own.
    const options: RequestOptions = { signal: signal && AbortSignal.any([signal]) };
    const page = (await client.request(request as never, Page as never, options as never)) as z.output<typeof Page>;
    pages.push(page.tools);
    cursor = page.nextCursor ?? undefined;
  } while (cursor);
  return pages.flat();
}

/** Calls a tool. 2.x takes the options second, and needs the definition to copy arguments into HTTP headers. */
export function callTool(
  client: McpClient,
  { name, inputSchema }: ListedTool,
  input: unknown,
  options: RequestOptions,
): Promise<unknown> {
  const rest =
    'getProtocolEra' in client ? [{ ...options, toolDefinition: { name, inputSchema } }] : [undefined, options];
  return client.callTool({ name, arguments: input } as never, ...(rest as never[]));
}

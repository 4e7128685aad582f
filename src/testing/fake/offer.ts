import type {
  BetaRequestToolAdditionBlock,
  BetaRequestToolRemovalBlock,
  BetaToolUnion,
} from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { type Block, blocksOf } from '../../history/message.ts';
import type { AnyBlock, ModelInput } from './submission.ts';

export type ToolChange = BetaRequestToolAdditionBlock | BetaRequestToolRemovalBlock;

/** A deferred tool is withheld until it is added or a tool search finds it. A withdrawn one must be added. */
export type Standing = 'offered' | 'deferred' | 'withdrawn';

/** Where each tool stands at the end of a history, by name. Docs: mid-conversation-system-messages, tool-search-tool. */
function offerOf({ tools, history }: ModelInput): Map<string, Standing> {
  const declared = (tools ?? []).map((tool) => [nameOfTool(tool), isDeferred(tool) ? 'deferred' : 'offered'] as const);
  let offer = new Map<string, Standing>(declared);
  for (const block of history.flatMap(({ content }) => blocksOf(content))) {
    if (isSummary(block)) offer = new Map(declared);
    for (const { type, tool } of changesIn(block)) {
      offer.set(nameOfTarget(tool), type === 'tool_addition' ? 'offered' : 'withdrawn');
    }
    for (const name of foundBy(block)) if (offer.get(name) === 'deferred') offer.set(name, 'offered');
  }
  return offer;
}

export function namesThatAre(standing: Standing, input: ModelInput): string[] {
  return [...offerOf(input)].flatMap(([name, other]) => (other === standing ? [name] : []));
}

/** The changes that take `tools` to what is on offer at the end of a history. SDK: BetaCompactionBlock. */
export function netChanges({ tools, history }: ModelInput): ToolChange[] {
  const last = new Map<string, ToolChange>();
  for (const { type, tool } of history.flatMap(({ content }) => blocksOf(content).flatMap(changesIn))) {
    last.set(nameOfTarget(tool), { type, tool } as ToolChange);
  }
  const atFirst = offerOf({ system: undefined, tools, history: [] });
  return [...last].flatMap(([name, change]) =>
    change.type === 'tool_addition' && atFirst.get(name) === 'offered' ? [] : [change],
  );
}

export function changesIn(block: AnyBlock): ToolChange[] {
  if (block.type === 'compaction') return block.tool_changes ?? [];
  return block.type === 'tool_addition' || block.type === 'tool_removal' ? [block] : [];
}

/** The tools that a search has found: the API's own search, or a tool of the client's. */
export function foundBy(block: Block): string[] {
  if (block.type !== 'tool_result' && block.type !== 'tool_search_tool_result') return [];
  const found: unknown = block.type === 'tool_result' ? block.content : Object(block.content).tool_references;
  return Array.isArray(found) ? found.flatMap((each) => (each?.type === 'tool_reference' ? [each.tool_name] : [])) : [];
}

/** A summary stands in for all that comes before it, unless it failed and is empty. */
export function isSummary(block: Block): boolean {
  return block.type === 'compaction' && Boolean(block.content);
}

export function isDeferred(tool: BetaToolUnion): boolean {
  if (tool.type === 'mcp_toolset') return Boolean(tool.default_config?.defer_loading);
  return 'defer_loading' in tool && Boolean(tool.defer_loading);
}

/** A toolset has no name, so one of the MCP connector goes by its server, and any other by its type. */
export function nameOfTool(tool: BetaToolUnion): string {
  if (tool.type === 'mcp_toolset') return `mcp:${tool.mcp_server_name}`;
  return 'name' in tool ? tool.name : tool.type;
}

export function nameOfTarget(target: ToolChange['tool']): string {
  switch (target.type) {
    case 'tool_reference':
      return target.name;
    case 'tool_definition':
      return nameOfTool(target.definition);
    case 'mcp_toolset_reference':
      return `mcp:${target.server_name}`;
    case 'mcp_tool_reference':
      return `mcp:${target.server_name}:${target.name}`;
  }
}

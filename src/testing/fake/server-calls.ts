import type { BetaUsage } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type { Block } from '../../history/message.ts';
import type { Raw, ScriptedServerCall } from './script.ts';

/** The block of a server tool's call, and that of its result if it has one. */
export function serverCallBlocks(scripted: ScriptedServerCall, defaultId: string): Raw[] {
  const { serverTool: name, input = {}, id = defaultId, result } = scripted;
  const call = { type: 'server_tool_use', id, name, input };
  if (result === undefined) return [call];
  const family = name.startsWith('tool_search') ? 'tool_search' : name;
  return [call, { type: `${family}_tool_result`, tool_use_id: id, content: contentOf(family, result) }];
}

/** SDK: BetaWebSearchResultBlock and BetaToolSearchToolSearchResultBlock. */
function contentOf(family: string, result: unknown): unknown {
  if (!Array.isArray(result)) return result;
  if (family === 'web_search') {
    return result.map((page) => ({ type: 'web_search_result', encrypted_content: 'fake', page_age: null, ...page }));
  }
  if (family !== 'tool_search') return result;
  const tool_references = result.map((tool_name) => ({ type: 'tool_reference', tool_name }));
  return { type: 'tool_search_tool_search_result', tool_references };
}

/** The searches and fetches that a reply is billed for. Docs: web-search-tool. One that fails is free. */
export function serverToolUsage(blocks: Block[]): Partial<BetaUsage> | undefined {
  const count = (type: string): number =>
    blocks.filter((block) => block.type === type && !/_error$/.test(Object(block).content?.type)).length;
  const [searches, fetches] = [count('web_search_tool_result'), count('web_fetch_tool_result')];
  if (searches + fetches === 0) return undefined;
  return { server_tool_use: { web_search_requests: searches, web_fetch_requests: fetches } };
}

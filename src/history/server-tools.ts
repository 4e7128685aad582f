import type { BetaTextCitationParam } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { type Block, isServerCall } from './message.ts';

/** A source that the model cites, as the API gives it. */
export type Citation = BetaTextCitationParam;

/** A call that the API made by itself, such as a web search, or its result. */
export type ServerStep =
  | { type: 'server_tool_call'; toolCallId: string; name: string; input: unknown }
  | { type: 'server_tool_result'; toolCallId: string; content: unknown; isError: boolean };

/** What a block of a reply tells of a server tool, if anything. */
export function serverStepOf(block: Block): ServerStep | undefined {
  const { id, name, input, tool_use_id, content, is_error } = Object(block);
  if (isServerCall(block)) return { type: 'server_tool_call', toolCallId: id, name, input };
  if (typeof tool_use_id !== 'string') return undefined;
  const isError = is_error === true || /_error$/.test(content?.type);
  return { type: 'server_tool_result', toolCallId: tool_use_id, content, isError };
}

export function citationsIn(blocks: readonly Block[]): Citation[] | undefined {
  let found: Citation[] | undefined;
  for (const block of blocks)
    if (block.type === 'text' && Array.isArray(block.citations) && block.citations.length > 0) {
      found ??= [];
      found.push(...block.citations);
    }
  return found;
}

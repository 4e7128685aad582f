import type { BetaToolUnion } from '@anthropic-ai/sdk/resources/beta/messages/messages';

/** The types of the built-in tools that the client runs. */
export const CLIENT_TYPE = /^(bash|computer|memory|text_editor)_\d/;

/** A toolset of the MCP connector goes by its server's name. */
export function nameOfTool(tool: BetaToolUnion): string {
  return Object(tool).name ?? Object(tool).mcp_server_name;
}

export function isServerTool({ type }: BetaToolUnion): boolean {
  return typeof type === 'string' && type !== 'custom' && !CLIENT_TYPE.test(type);
}

export function isDeferred(tool: BetaToolUnion): boolean {
  return (Object(tool).default_config ?? tool).defer_loading === true;
}

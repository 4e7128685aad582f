export type { McpClient } from './client.ts';
export { isMcpTool } from './mark.ts';
export { type McpToolsOptions, mcpTools } from './tools.ts';

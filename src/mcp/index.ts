export type { McpClient } from './client.ts';
export { isMcpTool, type McpToolsOptions, mcpTools } from './tools.ts';

export type { McpClient } from './client.ts';
export { type McpToolsOptions, mcpTools } from './tools.ts';

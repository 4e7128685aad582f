import type { Prefix, RequestOptions } from './request.ts';

/**
 * The same requests with the API's MCP connector switched off. The API calls those tools by itself, so no approval can
 * stand in their way. Each toolset stays, since the history may name it.
 */
export function withoutConnector(request: RequestOptions, prefix: Prefix): [RequestOptions, Prefix] {
  // Under the connector's first beta a server needs no toolset.
  const mcp_servers = request.params.mcp_servers?.map((server) =>
    prefix.tools.some((tool) => tool.type === 'mcp_toolset' && tool.mcp_server_name === server.name)
      ? server
      : { ...server, tool_configuration: { enabled: false } },
  );
  const tools = prefix.tools.map((tool) =>
    tool.type === 'mcp_toolset' ? { ...tool, default_config: { enabled: false }, configs: undefined } : tool,
  );
  return [mcp_servers ? { ...request, params: { ...request.params, mcp_servers } } : request, { ...prefix, tools }];
}

// The API calls the tools of its MCP connector by itself, so no approval can stand in their way. A fork goes without them.
import type { Prefix } from '../../../src/model/request.ts';
import type { AgentConfig } from '../../../src/runtime/config.ts';
import type { Entry } from '../../../src/store/record.ts';

/** Each toolset stays, with its tools switched off, since the history may name it. */
export function withoutConnector({ prefix, request }: AgentConfig): Pick<AgentConfig, 'prefix' | 'request'> {
  // Under the connector's first beta a server needs no toolset.
  const mcp_servers = request.params.mcp_servers?.map((server) =>
    prefix.tools.some((tool) => tool.type === 'mcp_toolset' && tool.mcp_server_name === server.name)
      ? server
      : { ...server, tool_configuration: { enabled: false } },
  );
  return {
    prefix: switchedOff(prefix),
    request: mcp_servers ? { ...request, params: { ...request.params, mcp_servers } } : request,
  };
}

/** A sub-agent that is under way at the cut goes on with the tools that its log names. */
export function inSubAgentsWithoutConnector<Kind extends Entry>(record: Kind): Kind {
  if (record.type !== 'sub_agent') return record;
  const { entry } = record;
  return { ...record, entry: entry.type === 'prefix_set' ? switchedOff(entry) : inSubAgentsWithoutConnector(entry) };
}

function switchedOff<Holder extends Prefix>(prefix: Holder): Holder {
  const tools = prefix.tools.map((tool) =>
    tool.type === 'mcp_toolset' ? { ...tool, default_config: { enabled: false }, configs: undefined } : tool,
  );
  return { ...prefix, tools };
}

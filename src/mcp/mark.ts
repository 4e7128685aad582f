/** On the `run` of a tool from `mcpTools`, which survives when a host spreads the tool to change its policy. */
export const FROM_MCP = Symbol.for('turnchart.fromMcp');

/** Whether a tool came from `mcpTools`. */
export function isMcpTool(tool: object): boolean {
  return Object(tool).run?.[FROM_MCP] === true;
}

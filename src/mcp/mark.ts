/** On the `run` of a tool from `mcpTools`, which survives when a host spreads the tool to change its policy. */
export const FROM_MCP = Symbol.for('turnchart.fromMcp');

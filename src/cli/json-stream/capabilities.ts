import { type Agent, optionsOf } from '../../index.ts';
import { isMcpTool } from '../../mcp/index.ts';
import { MAX_LINE_BYTES } from './incoming.ts';

export const MAX_BACKLOG = 1000;

/** The fields of aionrs' protocol, and then our own. A host sets neither effort nor mode, since the module fixes both. */
export function capabilitiesOf(agent: Agent): Record<string, unknown> {
  const { model = '', tools = [], workflow } = optionsOf(agent) ?? {};
  return {
    tool_approval: true,
    // Every Claude model reads images, while a gateway may serve any other.
    image_input: model.includes('claude') ? 'supported' : 'unknown',
    thinking: true,
    effort: false,
    effort_levels: [],
    modes: ['default'],
    current_mode: 'default',
    mcp: tools.some((tool) => isMcpTool(tool) || Object(tool).type === 'mcp_toolset'),
    turn_events: true,
    outside_results: true,
    workflow: workflow !== undefined,
    max_line_bytes: MAX_LINE_BYTES,
    max_queued_messages: MAX_BACKLOG,
  };
}

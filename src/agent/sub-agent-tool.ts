import * as z from 'zod';
import { anything, checkFields } from '../fields.ts';
import { TOOL_RUN } from '../runtime/attachment.ts';
import type { AgentConfig } from '../runtime/config.ts';
import { sharedLogic } from '../runtime/exchange-logic.ts';
import type { ToolRun } from '../runtime/tool-run.ts';
import { defineTool, type Tool, type ToolContext } from '../tools/tool.ts';
import type { Agent } from './agent.ts';

/** On a tool's `run`, which survives when a host spreads the tool to change its policy. */
const AGENT = Symbol.for('turnchart.agent');

/** `defineTool` checks their values. A sub-agent's own tools say what may start early or run again. */
const FIELDS = {
  name: anything,
  description: anything,
  needsApproval: anything,
  exclusive: anything,
  timeoutMs: anything,
};

/** The agent that a tool's `run` hands its call to, if that is all that it does. */
export function agentBehind(run: unknown): Agent | undefined {
  return (run as { [AGENT]?: Agent } | undefined)?.[AGENT];
}

export function subAgentTool(agent: Agent, config: AgentConfig, options: { name: string; description: string }): Tool {
  checkFields('asTool', options, FIELDS);
  const run = ({ prompt }: { prompt: string }, given: ToolContext): Promise<unknown> => {
    const toolRun = (given as { [TOOL_RUN]?: ToolRun } | undefined)?.[TOOL_RUN];
    if (toolRun) return toolRun.runSubAgent(sharedLogic, config, prompt, given);
    throw new Error(
      "A sub-agent's tool needs the second argument that the loop gave to `run`. Pass that on, or use the agent's own run().",
    );
  };
  const prompt = z.string().describe('The task, with all that is needed to do it: the agent sees nothing else.');
  return defineTool({ ...options, input: z.object({ prompt }), run: Object.assign(run, { [AGENT]: agent }) });
}

import type { Prompt } from '../history/message.ts';
import type { AgentConfig } from '../runtime/config.ts';
import type { LoopTool } from '../tools/tool.ts';
import type { Agent } from './agent.ts';
import type { AnyOptions } from './options.ts';

/** On an agent. */
export const OPTIONS: unique symbol = Symbol.for('turnchart.options');

/** On a tool's `run`, which survives when a host spreads the tool to change its policy. */
export const SUB_AGENT: unique symbol = Symbol.for('turnchart.subAgent');

export interface SubAgent {
  agent: Agent;
  tools: AgentConfig['tools'];
  promptOf(input: never): Prompt | Promise<Prompt>;
}

export function subAgentOf(run: unknown): SubAgent | undefined {
  return (run as { [SUB_AGENT]?: SubAgent } | undefined)?.[SUB_AGENT];
}

/** The options that an agent was made with. Given a tool from `asTool`, it gives the sub-agent's, and for anything else nothing. */
export function optionsOf(agentOrTool: object): Readonly<AnyOptions> | undefined {
  return ((agentBehind(Object(agentOrTool).run) ?? agentOrTool) as { [OPTIONS]?: AnyOptions })[OPTIONS];
}

/** The agent that a tool's `run` hands its call to, if that is all that it does. */
export function agentBehind(run: unknown): Agent | undefined {
  return subAgentOf(run)?.agent;
}

export function toolsBehind({ run }: LoopTool): AgentConfig['tools'] | undefined {
  return subAgentOf(run)?.tools;
}

/** A tool of the agent or of a sub-agent, by the names of the tools that lead to it. */
export function toolAt(tools: AgentConfig['tools'] | undefined, [name = '', ...rest]: string[]): LoopTool | undefined {
  const tool = tools?.get(name);
  return tool && rest.length > 0 ? toolAt(toolsBehind(tool), rest) : tool;
}

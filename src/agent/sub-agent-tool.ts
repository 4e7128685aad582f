import * as z from 'zod';
import { anything, checkFields, func } from '../fields.ts';
import type { Prompt } from '../history/message.ts';
import { TOOL_RUN } from '../runtime/attachment.ts';
import type { AgentConfig } from '../runtime/config.ts';
import { sharedLogic } from '../runtime/exchange-logic.ts';
import type { ToolRun } from '../runtime/tool-run.ts';
import type { InputSchema } from '../tools/schema.ts';
import { defineTool, type Tool, type ToolContext } from '../tools/tool.ts';
import type { Agent } from './agent.ts';
import { SUB_AGENT, type SubAgent, subAgentOf } from './lookup.ts';

type Run = Tool['run'];

export interface SubAgentOptions {
  name: string;
  description: string;
  input?: InputSchema;
  prompt?: SubAgent['promptOf'];
}

/** `defineTool` checks their values. `readOnly` and `idempotent` are left out, since they belong on the sub-agent's own tools. */
const FIELDS = {
  name: anything,
  description: anything,
  input: anything,
  prompt: func,
  needsApproval: anything,
  exclusive: anything,
  timeoutMs: anything,
};

/** The `run` of a sub-agent's tool, with another agent in the place of its own. */
export function runOn(agent: Agent, run: unknown): Run {
  const moved = { name: 'moved', description: '', input: z.object({}), prompt: subAgentOf(run)?.promptOf };
  return agent.asTool(moved as never).run;
}

export function subAgentTool(agent: Agent, config: AgentConfig, options: SubAgentOptions): Tool {
  checkFields('asTool', options, FIELDS);
  if (config.governor)
    throw new TypeError(
      'asTool: an agent with a workflow cannot be a sub-agent, since its state would not outlive the call. Give the workflow to the agent above, and govern this tool there.',
    );
  const { input, prompt: promptOf = ({ prompt }: { prompt: string }) => prompt, ...rest } = options;
  if (!input !== !options.prompt)
    throw new TypeError(
      'asTool: pass `input` and `prompt` together, as in `prompt: (input) => JSON.stringify(input)`.',
    );
  const run: Run = (value, given: ToolContext) => {
    const toolRun = (given as { [TOOL_RUN]?: ToolRun } | undefined)?.[TOOL_RUN];
    if (!toolRun)
      throw new Error(
        "A sub-agent's tool needs the second argument that the loop gave to `run`. Pass that on, or use the agent's own run().",
      );
    const start = (prompt: Prompt): Promise<unknown> => toolRun.runSubAgent(sharedLogic, config, prompt, given);
    const prompt = promptOf(value);
    return prompt instanceof Promise ? prompt.then(start) : start(prompt);
  };
  Object.assign(run, { [SUB_AGENT]: { agent, tools: config.tools, promptOf } satisfies SubAgent });
  const task = z.string().describe('The task, with all that is needed to do it: the agent sees nothing else.');
  return defineTool({ ...rest, input: input ?? z.object({ prompt: task }), run: run as () => unknown });
}

import { type Agent, type AgentOptions, createAgent, defineTool } from 'turnchart';
import {
  description,
  maxTokens,
  model,
  name,
  type Prepare,
  prompt,
  type RunExchange,
  type World,
} from '../cell/world.ts';
import { clientFor } from './client.ts';
import { inputSchema } from './input-schema.ts';

export function optionsFor(world: World): AgentOptions {
  const { runTool, readOnly, thread, askApproval } = world;
  const needsApproval = askApproval !== undefined;
  const work = defineTool({ name, description, input: inputSchema, readOnly, needsApproval, run: runTool });
  return { client: clientFor(world), model, maxTokens, thread, tools: [work] };
}

export function listenTo(agent: Agent<unknown, undefined>, askApproval?: World['askApproval']): RunExchange {
  return (onText) => {
    const exchange = agent.start(prompt);
    exchange.on('text_delta', ({ text }) => onText(text));
    if (askApproval)
      exchange.on('approval_request', ({ toolCallId }) => askApproval().then(() => exchange.approve(toolCallId)));
    return exchange.result;
  };
}

export const prepare: Prepare = (world) => listenTo(createAgent(optionsFor(world)), world.askApproval);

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
  const { runTool, readOnly, thread } = world;
  const work = defineTool({ name, description, input: inputSchema, readOnly, run: runTool });
  return { client: clientFor(world), model, maxTokens, thread, tools: [work] };
}

export function listenTo(agent: Agent<unknown, undefined>): RunExchange {
  return (onText) => {
    const exchange = agent.start(prompt);
    exchange.on('text_delta', ({ text }) => onText(text));
    return exchange.result;
  };
}

export const prepare: Prepare = (world) => listenTo(createAgent(optionsFor(world)));

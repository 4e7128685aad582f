import { betaZodTool } from '@anthropic-ai/sdk/helpers/beta/zod';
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

export function toolRunner(world: World, settings: { runToolsEagerly?: boolean }): RunExchange {
  const client = clientFor(world);
  const tools = [betaZodTool({ name, description, inputSchema, run: world.runTool })];
  const fixed = {
    model,
    max_tokens: maxTokens,
    tools,
    ...settings,
    ...(world.thread ? {} : { thread: false as const }),
  };
  return async (onText) => {
    const runner = client.beta.messages.toolRunner({
      ...fixed,
      messages: [{ role: 'user', content: prompt }],
      stream: true,
    });
    for await (const stream of runner) await stream.on('text', onText).done();
  };
}

export const prepare: Prepare = (world) => toolRunner(world, {});

import { setImmediate as nextTask } from 'node:timers/promises';
import { createAgent, defineTool } from 'turnchart';
import * as z from 'zod';
import { description, name, type Prepare, prompt, type ToolInput } from '../cell/world.ts';
import { inputSchema } from '../contenders/input-schema.ts';
import { optionsFor } from '../contenders/turnchart.ts';

export const prepare: Prepare = (world) => {
  const work = defineTool({ name, description, input: inputSchema, output: z.string() });
  const agent = createAgent({ ...optionsFor(world), tools: [work] });
  return (onText) => {
    const exchange = agent.start(prompt);
    exchange.on('text_delta', ({ text }) => onText(text));
    exchange.on('result_request', async ({ toolCallId, input }) => {
      // The result comes in a later task, so that all the calls of a turn wait at once.
      await nextTask();
      await exchange.provideResult(toolCallId, { output: await world.runTool(input as ToolInput) });
    });
    return exchange.result;
  };
};

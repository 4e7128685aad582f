import { createAnthropic } from '@ai-sdk/anthropic';
import { Agent, Runner, setTraceProcessors, setTracingDisabled, tool } from '@openai/agents';
import { aisdk } from '@openai/agents-extensions/ai-sdk';
import { apiKey, baseURL, description, maxSteps, maxTokens, model, name, type Prepare, prompt } from '../cell/world.ts';
import { inputSchema } from './input-schema.ts';

export const prepare: Prepare = ({ fetch, runTool }) => {
  setTracingDisabled(true);
  setTraceProcessors([]);
  const agent = new Agent({
    name: 'bench',
    tools: [tool({ name, description, parameters: inputSchema, execute: runTool })],
    model: aisdk(createAnthropic({ apiKey, baseURL, fetch })(model)),
    modelSettings: { maxTokens },
  });
  const runner = new Runner({ tracingDisabled: true });
  return async (onText) => {
    const streamed = await runner.run(agent, prompt, { stream: true, maxTurns: maxSteps });
    for await (const text of streamed.toTextStream()) onText(text);
    await streamed.completed;
  };
};

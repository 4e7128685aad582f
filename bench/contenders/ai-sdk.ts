import { createAnthropic } from '@ai-sdk/anthropic';
import { stepCountIs, streamText, tool } from 'ai';
import { apiKey, baseURL, description, maxSteps, maxTokens, model, name, type Prepare, prompt } from '../cell/world.ts';
import { inputSchema } from './input-schema.ts';

export const prepare: Prepare = ({ fetch, runTool }) => {
  const call = {
    prompt,
    model: createAnthropic({ apiKey, baseURL, fetch })(model),
    maxOutputTokens: maxTokens,
    stopWhen: stepCountIs(maxSteps),
    telemetry: { isEnabled: false },
    tools: { [name]: tool({ description, inputSchema, execute: runTool }) },
  };
  return async (onText) => {
    for await (const text of streamText(call).textStream) onText(text);
  };
};

import { ChatAnthropic } from '@langchain/anthropic';
import { createAgent, tool } from 'langchain';
import { apiKey, baseURL, description, maxSteps, maxTokens, model, name, type Prepare, prompt } from '../cell/world.ts';
import { inputSchema } from './input-schema.ts';

export const prepare: Prepare = ({ fetch, runTool }) => {
  const clientOptions = { fetch, openTelemetry: false as const };
  const agent = createAgent({
    model: new ChatAnthropic({ apiKey, anthropicApiUrl: baseURL, model, maxTokens, clientOptions }),
    tools: [tool(runTool, { name, description, schema: inputSchema })],
  });
  return async (onText) => {
    const chunks = await agent.stream(
      { messages: [{ role: 'user', content: prompt }] },
      { streamMode: 'messages', recursionLimit: maxSteps },
    );
    for await (const [chunk] of chunks) if (chunk.type === 'ai') onText(chunk.text);
  };
};

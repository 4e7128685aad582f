import { ChatAnthropic } from '@langchain/anthropic';
import { PostgresSaver } from '@langchain/langgraph-checkpoint-postgres';
import { createAgent, tool } from 'langchain';
import pg from 'pg';
import { apiKey, baseURL, description, maxSteps, maxTokens, model, name, prompt } from '../cell/world.ts';
import { inputSchema } from '../contenders/input-schema.ts';
import type { Open } from './workload.ts';

export const open: Open = async (connectionString) => {
  const checkpointer = new PostgresSaver(new pg.Pool({ connectionString }));
  await checkpointer.setup();
  return ({ fetch, runTool }) => {
    const clientOptions = { fetch, openTelemetry: false as const };
    const agent = createAgent({
      model: new ChatAnthropic({ apiKey, anthropicApiUrl: baseURL, model, maxTokens, clientOptions, streaming: true }),
      tools: [tool(runTool, { name, description, schema: inputSchema })],
      checkpointer,
    });
    return (thread_id) =>
      agent.invoke(
        { messages: [{ role: 'user', content: prompt }] },
        { configurable: { thread_id }, durability: 'sync', recursionLimit: maxSteps },
      );
  };
};

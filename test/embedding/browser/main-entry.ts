import Anthropic from '@anthropic-ai/sdk';
import { createAgent, createView, defineTool, memoryStore } from 'turnchart';
import * as z from 'zod';

export async function run(baseURL) {
  const client = new Anthropic({ apiKey: 'dummy', baseURL, dangerouslyAllowBrowser: true });
  const title = defineTool({ name: 'title', description: 'Reads it', input: z.object({}), run: () => document.title });
  const agent = createAgent({ client, model: 'claude-sonnet-5-6', tools: [title], store: memoryStore() });
  const exchange = agent.start('What is this page called?');
  const { text } = await exchange.result;
  return {
    text,
    entries: createView(exchange.actor)
      .getSnapshot()
      .transcript.map(({ type }) => type),
  };
}

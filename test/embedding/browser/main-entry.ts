import Anthropic from '@anthropic-ai/sdk';
import { createAgent, createView, defineTool, memoryStore } from 'turnchart';
import * as z from 'zod';

export async function run(baseURL) {
  const client = new Anthropic({ apiKey: 'dummy', baseURL, dangerouslyAllowBrowser: true });
  const title = defineTool({ name: 'title', description: 'Reads it', input: z.object({}), run: () => document.title });
  const link = defineTool({
    name: 'link',
    description: 'Has JSON Schema',
    input: { type: 'object', required: ['n'] },
    run: () => 'ran',
  });
  const agent = createAgent({ client, model: 'claude-sonnet-5-6', tools: [title, link], store: memoryStore() });
  const exchange = agent.start('What is this page called?');
  const { text } = await exchange.result;
  return {
    text,
    verdicts: [await link.parse({ n: 1 }), await link.parse({})].map(({ problem }) => problem === undefined),
    entries: createView(exchange.actor)
      .getSnapshot()
      .transcript.map(({ type }) => type),
  };
}

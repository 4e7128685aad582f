import { Agent, type AgentTool, type StreamFn } from '@earendil-works/pi-agent-core';
import { createModels } from '@earendil-works/pi-ai';
import { anthropicProvider } from '@earendil-works/pi-ai/providers/anthropic';
import {
  apiKey,
  baseURL,
  description,
  maxTokens,
  model as modelId,
  name,
  type Prepare,
  prompt,
  type ToolInput,
} from '../cell/world.ts';

const parameters = {
  type: 'object',
  properties: { id: { type: 'number' }, data: { type: 'string' } },
  required: ['id', 'data'],
} as const;

export const prepare: Prepare = ({ fetch, runTool }) => {
  const catalogue = createModels();
  catalogue.setProvider(anthropicProvider());
  const listed = catalogue.getModel('anthropic', modelId);
  if (!listed) throw new Error(`pi does not know the model ${modelId}.`);
  const model = { ...listed, baseUrl: baseURL, contextWindow: 1e9, maxTokens };
  const streamFn: StreamFn = (chosen, context, options) =>
    catalogue.streamSimple(chosen, context, { ...options, fetch });
  const work: AgentTool<typeof parameters> = {
    name,
    label: name,
    description,
    parameters,
    execute: async (_id, input) => ({
      content: [{ type: 'text', text: await runTool(input as ToolInput) }],
      details: {},
    }),
  };
  return async (onText) => {
    const agent = new Agent({ initialState: { model, tools: [work] }, streamFn, getApiKey: () => apiKey });
    agent.subscribe((event) => {
      if (event.type === 'message_update' && event.assistantMessageEvent.type === 'text_delta')
        onText(event.assistantMessageEvent.delta);
    });
    await agent.prompt(prompt);
    if (agent.state.errorMessage) throw new Error(agent.state.errorMessage);
  };
};

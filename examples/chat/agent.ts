import { type Agent, type AgentOptions, createAgent, type Store } from 'turnchart';
import { findOrder, refund, ship, type Visit } from './tools.ts';
import { workflow } from './workflow.ts';

const model = 'claude-sonnet-5-6';
const helpPages = {
  type: 'web_search_20250305' as const,
  name: 'web_search' as const,
  allowed_domains: ['example.com'],
};

export function supportAgent(client: AgentOptions['client'], store: Store): Agent<Visit> {
  const warehouse = createAgent({ client, model, system: 'You send replacements.', tools: [ship], maxTurns: 3 });
  return createAgent({
    client,
    store,
    model,
    system: 'You answer the customers of Kettle & Cup, a tea shop.',
    tools: [
      findOrder,
      refund,
      helpPages,
      warehouse.asTool({ name: 'warehouse', description: 'Arranges a replacement' }),
    ],
    workflow,
    maxTurns: 10,
  });
}

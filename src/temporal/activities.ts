import { Context as Activity } from '@temporalio/activity';
import type { Agent, ExchangeEvent, Store } from '../index.ts';
import { advance, interrupt } from './advance.ts';
import { discardContent } from './content.ts';
import type { ConversationActivities } from './protocol.ts';

/** What `createActivities` takes. */
export interface ConversationActivitiesOptions<Context = unknown, Output = unknown> {
  /** The agent, or a function that gives each conversation's, such as `agent.with({ context })`. */
  agent:
    | Agent<Context | undefined, Output>
    | ((conversationId: string) => Agent<Context | undefined, Output> | Promise<Agent<Context | undefined, Output>>);
  /** The store that every worker and client shares. It takes the place of the agent's own. */
  store: Store;
  /** Hears each event in the worker that runs it. Publish them from here to reach a UI. */
  onEvent?: (event: ExchangeEvent<Output>, conversationId: string) => unknown;
}

/**
 * The activities of `turnchartConversation`, to register in your worker.
 *
 * @example
 * await Worker.create({ taskQueue: 'agents', workflowsPath, activities: createActivities({ agent, store }) });
 */
export function createActivities<Context, Output>({
  agent,
  store,
  onEvent,
}: ConversationActivitiesOptions<Context, Output>): ConversationActivities {
  if (typeof agent !== 'function' && typeof agent?.resume !== 'function')
    throw new TypeError('createActivities: `agent` must come from createAgent, or be a function that gives one.');
  if (typeof store?.post !== 'function')
    throw new TypeError('createActivities: `store` must be the store that workers share, such as postgresStore(pool).');
  return {
    async turnchartAdvance(orders) {
      const { conversationId } = orders;
      const activity = Activity.current();
      // The worker throttles these, so beating often costs nothing.
      const heart = setInterval(() => activity.heartbeat(), 250);
      try {
        const chosen = typeof agent === 'function' ? await agent(conversationId) : agent;
        return await advance(
          activity,
          store,
          orders,
          chosen.with({ store }) as Agent,
          onEvent && ((event) => onEvent(event as ExchangeEvent<Output>, conversationId)),
        );
      } finally {
        clearInterval(heart);
      }
    },
    turnchartInterrupt: (orders) => interrupt(store, orders),
    turnchartDiscard: (keys, conversationId) => discardContent(store, conversationId, keys),
  };
}

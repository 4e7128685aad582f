import { Context as Activity } from '@temporalio/activity';
import type { Agent, ExchangeEvent, Store } from '../index.ts';
import { advance, interrupt } from './advance.ts';
import { discardContent } from './content.ts';
import { deliverEvent } from './events.ts';
import type { ConversationActivities } from './protocol.ts';

/** What `createActivities` takes. */
export interface ConversationActivitiesOptions<Context = unknown, Output = unknown> {
  /** The agent, or a function that gives each conversation's, such as `agent.with({ context })`. */
  agent:
    | Agent<Context | undefined, Output>
    | ((conversationId: string) => Agent<Context | undefined, Output> | Promise<Agent<Context | undefined, Output>>);
  /** The store that every worker and client shares. It takes the place of the agent's own. */
  store: Store;
  /** Hears each event in the worker that runs it, for logs and metrics. For a UI, use `agent.follow`. */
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

  /** Does some work with a conversation's agent, and shows Temporal meanwhile that this worker lives. */
  async function withAgent<Result>(conversationId: string, work: (agent: Agent) => Promise<Result>): Promise<Result> {
    const activity = Activity.current();
    // The worker throttles these, so beating often costs nothing.
    const heart = setInterval(() => activity.heartbeat(), 250);
    try {
      const chosen = typeof agent === 'function' ? await agent(conversationId) : agent;
      return await work(chosen.with({ store }) as Agent);
    } finally {
      clearInterval(heart);
    }
  }

  return {
    turnchartAdvance(orders) {
      const { conversationId } = orders;
      const hear = onEvent && ((event: ExchangeEvent) => onEvent(event as ExchangeEvent<Output>, conversationId));
      return withAgent(conversationId, (chosen) => advance(Activity.current(), store, orders, chosen, hear));
    },
    turnchartSendEvent: (key, conversationId, hasInput) =>
      withAgent(conversationId, (chosen) => deliverEvent(chosen, store, conversationId, key, hasInput)),
    turnchartInterrupt: (orders) => interrupt(store, orders),
    turnchartDiscard: (keys, conversationId) => discardContent(store, conversationId, keys),
  };
}

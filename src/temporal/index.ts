// Unlike the other bridges, this one uses the store's insides: its client has no agent, yet posts to the inbox and reads the log.
export { type ConversationActivitiesOptions, createActivities } from './activities.ts';
export {
  type ConversationClient,
  type ConversationClientOptions,
  createConversationClient,
  type TemporalStatus,
} from './client.ts';
export type { ConversationActivities, WorkflowStatus } from './protocol.ts';

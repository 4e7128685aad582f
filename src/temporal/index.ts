export { type ConversationActivitiesOptions, createActivities } from './activities.ts';
export {
  type ConversationClient,
  type ConversationClientOptions,
  createConversationClient,
  type TemporalStatus,
} from './client.ts';
export type { ConversationActivities, WorkflowStatus } from './protocol.ts';

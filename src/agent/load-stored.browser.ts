import type { StoredConversation } from './stored-conversation.ts';

/** A page fetches the code behind a store only if it uses one. */
export const loadStored = async (): Promise<typeof StoredConversation> =>
  (await import('./stored-conversation.ts')).StoredConversation;

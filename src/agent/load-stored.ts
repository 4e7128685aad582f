import { StoredConversation } from './stored-conversation.ts';

/** The code behind a store. A bundler for browsers takes `load-stored.browser.ts` in place of this file. */
export const loadStored = async (): Promise<typeof StoredConversation> => StoredConversation;

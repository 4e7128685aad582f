import Anthropic from '@anthropic-ai/sdk';
import { fakeApi } from '../../src/testing/index.ts';
import { editorAgent } from './editor-agent.ts';
import { call } from './scripts.ts';

/** Stores an Exchange of `calls` tool turns, the last of which awaits approval. Gives its agent. */
export async function longConversation(store, id, calls) {
  let turn = 0;
  // The fake API judges each request's whole history, which at this length would be most of the work.
  const body = JSON.stringify({
    model: 'claude-sonnet-5-6',
    max_tokens: 9,
    stream: true,
    messages: [{ role: 'user', content: 'Go' }],
  });
  const fetch = (url, init) =>
    fakeApi([[call(++turn < calls ? 'edit' : 'deploy', `call_${turn}`)]]).fetch(url, { ...init, body });
  const client = new Anthropic({ apiKey: 'fake-key', baseURL: 'http://fake-api.invalid', fetch });
  const agent = editorAgent(client, store, () => {}, { thread: true });
  await agent.run('Go', { conversationId: id });
  return agent;
}

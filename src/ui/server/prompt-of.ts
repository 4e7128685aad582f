/**
 * The new prompt in the body that `useChat` posts: the text of its last message. The rest is ignored, since a browser
 * can forge history, tool results and approvals. Throws a `TypeError`, fit for a 400, if there is no new prompt.
 *
 * @example
 * agent.start(promptOf(await request.json()), { conversationId });
 */
export function promptOf(body: unknown): string {
  const { messages, trigger, messageId } = Object(body) as Record<string, unknown>;
  const { role, parts } = Object(Array.isArray(messages) && messages.at(-1)) as Record<string, unknown>;
  if (role !== 'user' || !Array.isArray(parts)) {
    throw new TypeError("The request has no new prompt: its `messages` must end with a user's message.");
  }
  if (trigger === 'regenerate-message' || typeof messageId === 'string') {
    throw new TypeError('The server keeps the history, so a message cannot be edited or regenerated. Send a new one.');
  }
  const texts = parts.map((part: unknown) => {
    const { type, text } = Object(part) as Record<string, unknown>;
    if (type === 'text' && typeof text === 'string') return text;
    throw new TypeError('The new message has a part that is not text, such as a file. Send text only.');
  });
  const prompt = texts.join('\n');
  if (!prompt.trim()) throw new TypeError('The new message is blank. Send some text.');
  return prompt;
}

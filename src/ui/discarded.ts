import type { UIMessage } from 'ai';

/** The UI message stream can add to a message and never remove from it, so a part is taken back with a mark. */
export const DISCARDED = { turnchart: { discarded: true } };

const kept = new WeakMap<UIMessage, UIMessage>();

/**
 * `useChat`'s messages without what was taken back: a reply that broke off and was tried again, a refusal, or what
 * came before a reconnection told the Exchange anew. Render these. The same message always gives the same object.
 *
 * @example
 * const messages = withoutDiscarded(useChat().messages);
 */
export function withoutDiscarded<Message extends UIMessage>(messages: readonly Message[]): Message[] {
  return messages.map((message) => {
    if (Object(message.metadata).exchangeId !== message.id) return message;
    if (!kept.has(message)) kept.set(message, { ...message, parts: keptParts(message) });
    return kept.get(message) as Message;
  });
}

/** Each stream is one step, and after a lost connection useChat adds it to the step that was cut short. */
function keptParts({ parts }: UIMessage): UIMessage['parts'] {
  return parts.slice(parts.findLastIndex(({ type }) => type === 'step-start') + 1).filter((part) => !isDiscarded(part));
}

function isDiscarded(part: UIMessage['parts'][number]): boolean {
  if ('callProviderMetadata' in part) return part.callProviderMetadata?.turnchart?.discarded === true;
  return 'providerMetadata' in part && part.providerMetadata?.turnchart?.discarded === true;
}

import type { UIMessage } from 'ai';

/** `ai` 6 can add to a message and never remove from it, so there a part is taken back with a mark. */
export const DISCARDED = { turnchart: { discarded: true } };

/** Ends discarded text. A reader that takes the text back never shows this, and one that does not has been told. */
export const DISCARDED_NOTICE = '\n\n(The text above was discarded.)\n\n';

const kept = new WeakMap<UIMessage, UIMessage>();

/**
 * For `ai` 6, which cannot remove a part: `useChat`'s messages without a reply that was tried again, or a refusal.
 * The same message always gives the same object.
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

/** Each stream is one step, and a transport without `resumeStreamIsReplay` adds it to the step that was cut short. */
function keptParts({ parts }: UIMessage): UIMessage['parts'] {
  return parts.slice(parts.findLastIndex(({ type }) => type === 'step-start') + 1).filter((part) => !isDiscarded(part));
}

function isDiscarded(part: UIMessage['parts'][number]): boolean {
  if ('callProviderMetadata' in part) return part.callProviderMetadata?.turnchart?.discarded === true;
  return 'providerMetadata' in part && part.providerMetadata?.turnchart?.discarded === true;
}

import type { DynamicToolUIPart, UIMessage } from 'ai';
import { callStatus, lastStep } from '../messages/call-status.ts';

/** `ai` 6 can add to a message and never remove from it, so there a part is taken back with a mark. */
export const DISCARDED = { turnchart: { discarded: true } };

const kept = new WeakMap<UIMessage, UIMessage>();

/**
 * For `ai` 6, which cannot remove a part: `useChat`'s messages without a reply that was tried again, or a refusal.
 * It also corrects the `approval` of a call that somebody else decided, which `ai` 6 has no chunk for. The same message always gives the same object.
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

function keptParts({ parts }: UIMessage): UIMessage['parts'] {
  return lastStep(parts)
    .filter((part) => !isDiscarded(part))
    .map((part) => (part.type === 'dynamic-tool' ? withValidApproval(part) : part));
}

function withValidApproval(part: DynamicToolUIPart): DynamicToolUIPart {
  const { approval, state, errorText, ...call } = part;
  if (state.startsWith('approval-')) return part;
  if (callStatus(part) === 'denied') {
    const denial = { id: part.toolCallId, ...approval, approved: false };
    return { ...call, state: 'output-denied', approval: denial } as DynamicToolUIPart;
  }
  const isValid = !approval || (approval.approved === true && state.startsWith('output-'));
  return isValid ? part : ({ ...call, state, errorText } as DynamicToolUIPart);
}

function isDiscarded(part: UIMessage['parts'][number]): boolean {
  if ('callProviderMetadata' in part) return part.callProviderMetadata?.turnchart?.discarded === true;
  return 'providerMetadata' in part && part.providerMetadata?.turnchart?.discarded === true;
}

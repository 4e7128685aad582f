import type { UIMessage } from 'ai';
import type { StopReason, TranscriptEntry } from '../index.ts';
import { type Disclosure, partsOf } from './parts.ts';

/** What a streamed assistant message says of its Exchange. */
export interface ExchangeMetadata {
  exchangeId: string;
  /** Set once it has stopped. */
  stopReason?: StopReason;
}

/** The messages that this module makes. Pass it as `useChat<ExchangeUIMessage>`. */
export type ExchangeUIMessage = UIMessage<ExchangeMetadata, { steering: { text: string } }>;

/**
 * A transcript as `useChat`'s first messages: for each Exchange its prompt, and one assistant message with the
 * Exchange's id, which a later stream of that Exchange replaces.
 *
 * @example
 * Response.json(toUIMessages((await agent.load(conversationId)).transcript));
 */
export function toUIMessages(transcript: readonly TranscriptEntry[], disclosure: Disclosure = {}): ExchangeUIMessage[] {
  if (!Array.isArray(transcript)) {
    throw new TypeError('toUIMessages takes a transcript, such as `(await agent.load(id)).transcript`.');
  }
  const messages: ExchangeUIMessage[] = [];
  let exchangeId: string | undefined;
  for (const entry of transcript as readonly TranscriptEntry[]) {
    if (isPrompt(entry)) messages.push({ id: entry.id, role: 'user', parts: [{ type: 'text', text: entry.text }] });
    for (const [, part] of partsOf(entry, disclosure)) {
      const last = messages.at(-1);
      if (last?.role === 'assistant' && exchangeId === entry.exchangeId) last.parts.push(part);
      else messages.push({ id: entry.exchangeId || entry.id, role: 'assistant', parts: [part] });
      exchangeId = entry.exchangeId;
    }
  }
  return messages;
}

function isPrompt(entry: TranscriptEntry): entry is Extract<TranscriptEntry, { type: 'input' }> {
  return (
    entry.type === 'input' &&
    entry.actor === 'user' &&
    entry.source === 'prompt' &&
    entry.parentToolCallId === undefined
  );
}

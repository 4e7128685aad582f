import type { UIMessage } from 'ai';
import { checkFields } from '../fields.ts';
import { blocksOf } from '../history/message.ts';
import type { StopReason, TranscriptEntry } from '../index.ts';
import type { Disclosure } from './disclosure.ts';
import { filePartOf } from './files.ts';
import { CHAT_FIELDS } from './options.ts';
import { type DataParts, partsOf } from './parts.ts';
import { exchangesIn, type InputEntry, promptIdOf, type Told } from './told.ts';

/** What an assistant message says of its Exchange. */
export interface ExchangeMetadata {
  exchangeId: string;
  /** How it ended, or that it is suspended. It is missing or `null` while the Exchange runs. */
  stopReason?: StopReason | null;
}

/** The messages that this module makes. Pass it as `useChat<ExchangeUIMessage>`. */
export type ExchangeUIMessage = UIMessage<ExchangeMetadata, DataParts>;

/**
 * A transcript as `useChat`'s first messages: for each Exchange its prompt, and one assistant message with the
 * Exchange's id, which a later stream of that Exchange replaces. Give it the options that you give `chatResponse`.
 *
 * @example
 * Response.json(toUIMessages((await agent.load(conversationId)).transcript));
 */
export function toUIMessages(transcript: readonly TranscriptEntry[], disclosure: Disclosure = {}): ExchangeUIMessage[] {
  if (!Array.isArray(transcript)) {
    throw new TypeError('toUIMessages takes a transcript, such as `(await agent.load(id)).transcript`.');
  }
  checkFields('toUIMessages', disclosure, CHAT_FIELDS);
  return exchangesIn(transcript).flatMap((told) => [
    ...(told.prompt ? [userMessage(promptIdOf(told) as string, told.prompt)] : []),
    ...assistantMessage(told, disclosure),
  ]);
}

function userMessage(id: string, { content, text }: InputEntry): ExchangeUIMessage {
  const files = blocksOf(content).flatMap((block) => filePartOf(block) ?? []);
  return { id, role: 'user', parts: text || files.length === 0 ? [...files, { type: 'text', text }] : files };
}

function assistantMessage(told: Told, disclosure: Disclosure): ExchangeUIMessage[] {
  const { exchangeId, stopReason } = told;
  const parts = partsOf(told, disclosure);
  const [firstId] = parts.keys();
  // An Exchange that ended without a word still has a message, to say how. Early releases of `ai` 6 refuse one with no parts.
  if (firstId === undefined && !stopReason) return [];
  return [
    {
      id: exchangeId || (firstId as string),
      role: 'assistant',
      parts: parts.size > 0 ? [...parts.values()] : [{ type: 'step-start' }],
      ...(exchangeId && { metadata: { exchangeId, ...(stopReason && { stopReason }) } }),
    },
  ];
}

import type { FileUIPart, UIMessage } from 'ai';
import { checkFields } from '../../fields.ts';
import type { Prompt, StopReason, TranscriptEntry } from '../../index.ts';
import { CHAT_FIELDS, type Disclosure } from '../options.ts';
import { type ExchangeTranscript, exchangesIn, type InputEntry, promptIdOf } from './exchange-transcript.ts';
import { type DataParts, partsOf } from './parts.ts';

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
  // A result's `messages` are an array too, and would give an empty page.
  if (!Array.isArray(transcript) || transcript.some((entry) => typeof entry?.type !== 'string')) {
    throw new TypeError('toUIMessages takes a transcript, such as `(await agent.load(id)).transcript`.');
  }
  checkFields('toUIMessages', disclosure, CHAT_FIELDS);
  return exchangesIn(transcript).flatMap((exchange) => [
    ...(exchange.prompt ? [userMessage(promptIdOf(exchange) as string, exchange.prompt)] : []),
    ...assistantMessage(exchange, disclosure),
  ]);
}

function userMessage(id: string, { content, text }: InputEntry): ExchangeUIMessage {
  const files = typeof content === 'string' ? [] : content.flatMap((block) => filePartOf(block) ?? []);
  return { id, role: 'user', parts: text || files.length === 0 ? [...files, { type: 'text', text }] : files };
}

function assistantMessage(exchange: ExchangeTranscript, disclosure: Disclosure): ExchangeUIMessage[] {
  const { exchangeId, stopReason } = exchange;
  const parts = partsOf(exchange, disclosure);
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

/** A block of a prompt as a file for the page, if the page could open it. */
function filePartOf(block: Exclude<Prompt, string>[number]): FileUIPart | undefined {
  if (block.type !== 'image' && block.type !== 'document') return undefined;
  const { source } = block;
  const file = { type: 'file', ...('title' in block && block.title && { filename: block.title }) } as const;
  if (source.type === 'url')
    return { ...file, mediaType: block.type === 'image' ? 'image/*' : 'application/pdf', url: source.url };
  if (source.type !== 'base64' && source.type !== 'text') return undefined;
  const data = source.type === 'text' ? base64Of(source.data) : source.data;
  return { ...file, mediaType: source.media_type, url: `data:${source.media_type};base64,${data}` };
}

function base64Of(text: string): string {
  const bytes = new TextEncoder().encode(text);
  let binary = '';
  for (let at = 0; at < bytes.length; at += 8192) binary += String.fromCharCode(...bytes.subarray(at, at + 8192));
  return btoa(binary);
}

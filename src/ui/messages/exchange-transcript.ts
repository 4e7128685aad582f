import type { StopReason, TranscriptEntry } from '../../index.ts';
import { newId } from '../../new-id.ts';

export type InputEntry = Extract<TranscriptEntry, { type: 'input' }>;

/** The part of a transcript that belongs to one Exchange. For a turn of imported history, `exchangeId` is empty. */
export interface ExchangeTranscript {
  exchangeId: string;
  /** What the user wrote. An Exchange that an event started has none. */
  prompt?: InputEntry;
  /** The entries of its sub-agents are among them. */
  entries: TranscriptEntry[];
  stopReason?: StopReason;
}

export function exchangesIn(transcript: readonly TranscriptEntry[]): ExchangeTranscript[] {
  const exchanges: ExchangeTranscript[] = [];
  for (const entry of transcript) {
    const isOwn = entry.parentToolCallId === undefined;
    const input = isOwn && entry.type === 'input' && entry.source === 'prompt' ? entry : undefined;
    const prompt = input?.actor === 'user' ? input : undefined;
    const { exchangeId } = entry;
    if (prompt || (isOwn && exchangeId !== exchanges.at(-1)?.exchangeId))
      exchanges.push({ exchangeId, prompt, entries: [], stopReason: input?.stopReason });
    exchanges.at(-1)?.entries.push(entry);
  }
  for (const exchange of exchanges)
    if (exchange.exchangeId && (exchange !== exchanges.at(-1) || endsWithAnswer(exchange)))
      exchange.stopReason ??= 'end_turn';
  return exchanges;
}

/** A transcript records every stop reason but `end_turn`, so that one is inferred. */
function endsWithAnswer({ entries }: ExchangeTranscript): boolean {
  const last = entries.findLast(({ parentToolCallId }) => parentToolCallId === undefined);
  return last?.type === 'reply' && !last.isStreaming;
}

/**
 * The id of an Exchange that answers a message. It holds the browser's id of that message, so that any server can find
 * the Exchange again for an edit, and knows a request that comes twice. Each edit or regeneration has a version of its own.
 */
export function exchangeIdFor(messageId: string, version: string = newId()): string {
  return `${messageId}~${version}`;
}

/** The id that the browser knows an Exchange's prompt by. */
export function promptIdOf({ exchangeId, prompt }: ExchangeTranscript): string | undefined {
  return prompt && (/^(.+)~[\w-]+$/.exec(exchangeId)?.[1] ?? prompt.id);
}

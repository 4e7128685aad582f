import { ValueBuilder } from './changes.ts';
import type { Block, Entry } from './trace.ts';

/** The request of an LlmCall with its whole history, if one was recorded. A thread sends less. */
export function requestOf(entries: readonly Entry[], exchangeId: string, llmCallId: string): unknown {
  const builder = new ValueBuilder();
  for (const entry of entries) {
    if (entry.type !== 'request' || entry.exchangeId !== exchangeId) continue;
    const request = builder.apply(entry.changes);
    if (entry.llmCallId === llmCallId) return request;
  }
  return undefined;
}

/** The blocks that each LlmCall received. */
export function repliesIn(entries: readonly Entry[]): Map<string, Block[]> {
  return new Map(entries.flatMap((entry) => (entry.type === 'reply' ? [[entry.llmCallId, entry.blocks]] : [])));
}

import { ValueBuilder } from './changes.ts';
import type { Block, Entry, RequestBody } from './trace.ts';

/** Each LlmCall of an Exchange, and its request with the whole history. The next step changes that request in place. */
export function* requestsIn(entries: readonly Entry[], exchangeId: string): Generator<[string, Partial<RequestBody>]> {
  const builder = new ValueBuilder();
  for (const entry of entries)
    if (entry.type === 'request' && entry.exchangeId === exchangeId)
      yield [entry.llmCallId, Object(builder.apply(entry.changes))];
}

/** The request of an LlmCall, if one was recorded. */
export function requestOf(
  entries: readonly Entry[],
  exchangeId: string,
  llmCallId: string,
): Partial<RequestBody> | undefined {
  for (const [id, request] of requestsIn(entries, exchangeId)) if (id === llmCallId) return request;
  return undefined;
}

/** The blocks that each LlmCall received. */
export function repliesIn(entries: readonly Entry[]): Map<string, Block[]> {
  return new Map(entries.flatMap((entry) => (entry.type === 'reply' ? [[entry.llmCallId, entry.blocks]] : [])));
}

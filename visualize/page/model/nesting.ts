import type { TranscriptEntry } from '../../../src/index.ts';

/** An entry, with what its sub-agent said and did if it is a call that runs one. */
export interface Nested {
  entry: TranscriptEntry;
  below: Nested[];
}

/** Puts each sub-agent's entries under its call. In the order of time, those of parallel sub-agents are mixed. */
export function nested(entries: readonly TranscriptEntry[]): Nested[] {
  const top: Nested[] = [];
  const calls = new Map<string | undefined, Nested>();
  for (const entry of entries) {
    const own = { entry, below: [] };
    (calls.get(entry.parentToolCallId)?.below ?? top).push(own);
    if (entry.type === 'tool') calls.set(entry.toolCallId, own);
  }
  return top;
}

import { isToolUse } from '../../history/message.ts';
import type { Entry, LogRecord } from '../log/record.ts';

/** Where a fork from inside an Exchange leaves the log. */
export interface Cut {
  /** How many records come before it. */
  length: number;
  /** The calls that run the sub-agent in which it lies, from the outermost. */
  path: string[];
  /** The position in its turn of the tool call that it is at, if it is at one. */
  index?: number;
}

/** What a record says of the sub-agent at `path`, or of the Exchange itself if that is empty. */
export function entryAt(entry: Entry | undefined, path: readonly string[]): Entry | undefined {
  if (path.length === 0) return entry;
  return entry?.type === 'sub_agent' && entry.toolCallId === path[0] ? entryAt(entry.entry, path.slice(1)) : undefined;
}

function pathOf(entry: Entry): string[] {
  return entry.type === 'sub_agent' ? [entry.toolCallId, ...pathOf(entry.entry)] : [];
}

/** The cut before a model call, or before a tool call: before its result if that is to be replaced, or else its start. */
export function findCut(records: readonly LogRecord[], at: string, atResult: boolean): Cut | undefined {
  for (const record of records) {
    const path = pathOf(record);
    const entry = entryAt(record, path);
    if (entry?.type !== 'llm_call_ended') continue;
    // A sub-agent's own record of a call comes before its parent's.
    if (entry.call.llmCallId === at) return { length: record.n, path };
    const index = entry.reply?.content.filter(isToolUse).findIndex(({ id }) => id === at) ?? -1;
    if (index < 0) continue;
    const isPast = (later: LogRecord): boolean => {
      const own = entryAt(later, path);
      const isOfCall = own !== undefined && 'index' in own && own.index === index;
      return later.status === 'idle' || (isOfCall && (!atResult || own.type === 'tool_ended'));
    };
    return { length: records.slice(record.n).find(isPast)?.n ?? records.length, path, index };
  }
  return undefined;
}

import { isToolUse } from '../../history/message.ts';
import { type Entry, innermost, type LogRecord } from '../log/record.ts';
import { type Replay, replay } from '../log/replay.ts';

/** Where a fork from inside an Exchange leaves the log. */
export interface Cut {
  /** How many records come before it. */
  length: number;
  /** The calls that run the sub-agent in which it lies, from the outermost. */
  path: string[];
  /** The position in its turn of the tool call that it is at, if it is at one. */
  index?: number;
}

/** What an entry says of the sub-agent at `path`, or of the Exchange itself if that is empty. */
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

/** The id of the call whose approval an entry asks for or decides. */
export function approvalIn(entry: Entry): string | undefined {
  if (entry.type === 'approval_requested') return entry.request.toolCallId;
  return entry.type === 'approval_decided' ? entry.decision.toolCallId : undefined;
}

/** The state of the Exchange, and of each sub-agent on the way to the cut. */
export function levelsOf(root: Replay, path: readonly string[]): Replay[] {
  const [first, ...rest] = path;
  return first === undefined ? [root] : [root, ...levelsOf(root.subAgent(first), rest)];
}

/** The records before the cut, but for those that stopped the Exchange or belong to steps that the fork has yet to take. */
export function keptRecords(id: string, records: readonly LogRecord[], { path, index }: Cut): LogRecord[] {
  const levels = levelsOf(replay(id, records), path);
  const { ledger } = levels.at(-1) as Replay;
  const start = records.findLastIndex(({ type }) => type === 'exchange_started');
  const brief = ledger.brief && records.findLast((record) => entryAt(record, path)?.type === 'briefed');
  const unstarted = levels.flatMap(({ ledger: { round } }) =>
    round.calls.filter((_, at) => round.states[at] === 'open'),
  );
  const target = ledger.round.calls[index ?? -1]?.id;
  const isLeftOut = (entry: Entry): boolean =>
    entry.type === 'abort_requested' ||
    entry.type === 'fault_raised' ||
    unstarted.some(({ id }) => id === approvalIn(entry)) ||
    (entry.type === 'result_requested' && entry.request.toolCallId === target) ||
    (entry.type === 'result_judged' && entry.toolCallId === target);
  const isOnPath = (record: LogRecord): boolean =>
    levels.some((_, depth) => entryAt(record, path.slice(0, depth)) === innermost(record));
  return records
    .filter((record) => record.n <= start || (record !== brief && !(isOnPath(record) && isLeftOut(innermost(record)))))
    .map((record, n) => ({ ...record, n }));
}

import type { Prompt } from '../../history/message.ts';
import type { ResultBody } from '../../ledger/result.ts';
import type { AgentConfig } from '../../runtime/config.ts';
import type { Connection } from '../connection/connection.ts';
import { ConversationError, isConflict } from '../errors.ts';
import type { Log } from '../log/log.ts';
import { type Entry, innermost, type LogRecord, originOf, toRecords, withWriterId } from '../log/record.ts';
import { type Replay, replay } from '../log/replay.ts';
import type { StoredRecord } from '../store.ts';
import { carriedResults } from './carried-results.ts';
import { approvalIn, findCut, keptRecords } from './fork-position.ts';
import { effectsIn, type IsHarmless } from './side-effects.ts';

export interface ForkPoint {
  /** The id of an Exchange, a model call or a tool call. */
  at?: string;
  result?: ResultBody;
  prompt?: Prompt;
}

/** The records of a fork. One from inside an Exchange ends suspended. */
export function forkedRecords(log: Log, point: ForkPoint, config: AgentConfig, isHarmless: IsHarmless): LogRecord[] {
  const { records, connection } = log;
  const { at, result, prompt } = point;
  const start = records[log.startOf(at)];
  const cut = start ? { length: start.n + 1, path: [] } : at === undefined ? undefined : findCut(records, at, !!result);
  const refuse = (why: string): never => {
    throw new ConversationError('unknown_exchange', `Conversation ${JSON.stringify(connection.id)} has no ${why}.`);
  };
  if (result && cut?.index === undefined) refuse(`tool call ${JSON.stringify(at)}, which \`result\` needs`);
  if (prompt && !start) refuse(`Exchange ${JSON.stringify(at)}, which \`prompt\` needs`);
  if (at === undefined || (start && !prompt)) return log.recordsThrough(at).map(withoutContainer);
  if (!cut) return refuse(`Exchange, model call or tool call ${JSON.stringify(at)}`);

  const kept = keptRecords(connection.id, records.slice(0, cut.length), cut).map(withoutContainer);
  if (start) kept[start.n] = { ...kept[start.n], content: prompt } as LogRecord;
  // An Exchange that still runs may yet do what its fork would do.
  const isGuarded =
    log.status === 'running' || effectsIn(connection.id, records, isHarmless).some(({ to }) => to >= cut.length);
  const results = carriedResults(replay(connection.id, kept), records.slice(cut.length), cut, result, config);
  const entries: Entry[] = [...results, { type: 'forked', isGuarded }, { type: 'exchange_suspended' }];
  const forked = [...kept, ...(toRecords(entries, kept.length) as LogRecord[])];
  return isGuarded ? guarded(connection.id, forked) : forked;
}

/** A fork's code runs in a new container. In the original's it could read and change the original's files. */
function withoutContainer<Kind extends Entry>(entry: Kind): Kind {
  if (entry.type === 'sub_agent') return { ...entry, entry: withoutContainer(entry.entry) };
  if (entry.type === 'llm_call_ended' && entry.reply?.container)
    return { ...entry, reply: { ...entry.reply, container: undefined } };
  return entry.type === 'exchange_started' && entry.container ? { ...entry, container: undefined } : entry;
}

/** A fork in which every call that is not `readOnly` needs approval. An approval given to the original does not count. */
export function guarded(id: string, records: readonly LogRecord[]): LogRecord[] {
  const unfinished = new Set(unfinishedIn(replay(id, records)));
  return records
    .filter((record) => !unfinished.has(approvalIn(innermost(record))))
    .map((record, n) => (record.type === 'forked' ? { ...record, n, isGuarded: true } : { ...record, n }));
}

/** The ids of the calls that have no result, those of their sub-agents too. */
function unfinishedIn(state: Replay): (string | undefined)[] {
  const { calls, states } = state.ledger.round;
  return calls.flatMap(({ id }, at) =>
    typeof states[at] === 'string' ? [id, ...unfinishedIn(state.subAgent(id))] : [],
  );
}

export async function writeFork(fork: Connection, [first, ...rest]: LogRecord[]): Promise<string> {
  const records = [withWriterId(first as LogRecord), ...rest];
  await fork.append(0, records as StoredRecord[], originOf(records)).catch((cause: ConversationError) => {
    if (!isConflict(cause)) throw cause;
    const message = `Conversation ${JSON.stringify(fork.id)} already exists. Fork to another id.`;
    throw new ConversationError('store_conflict', message, { cause: cause.cause });
  });
  return fork.id;
}

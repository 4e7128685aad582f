import type { AnyActorRef } from 'xstate';
import { initialContext } from '../../../machines/exchange/context.ts';
import { Step } from '../../../machines/exchange/step.ts';
import { keepSettlement } from '../../../machines/exchange/tool-turn.ts';
import { isGoverned, takeCall } from '../../../machines/exchange/workflow.ts';
import { emptyOutbox, GOVERNOR, OUTBOX } from '../../../machines/outbox.ts';
import type { Prompt, ToolUse } from '../../history/message.ts';
import type { ResultBody } from '../../ledger/result.ts';
import type { Settlement } from '../../ledger/tool-outcome.ts';
import type { AgentConfig } from '../../runtime/config.ts';
import { outputOf, settlementOf } from '../../tools/content.ts';
import { workflowError } from '../../workflow/governor.ts';
import { workflowFacts } from '../../workflow/opening.ts';
import { ConversationError } from '../errors.ts';
import { innermost } from '../inbox/late-result.ts';
import type { Log } from '../log/log.ts';
import { type Entry, type LogRecord, toRecords } from '../log/record.ts';
import { type Replay, replay } from '../log/replay.ts';
import { type Cut, entryAt, findCut } from './fork-position.ts';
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
  const start = records.find((record) => record.type === 'exchange_started' && record.exchangeId === at);
  const cut = start ? { length: start.n + 1, path: [] } : at === undefined ? undefined : findCut(records, at, !!result);
  const refuse = (why: string): never => {
    throw new ConversationError('unknown_exchange', `Conversation ${JSON.stringify(connection.id)} has no ${why}.`);
  };
  if (result && cut?.index === undefined) refuse(`tool call ${JSON.stringify(at)}, which \`result\` needs`);
  if (prompt && !start) refuse(`Exchange ${JSON.stringify(at)}, which \`prompt\` needs`);
  if (at === undefined || (start && !prompt)) return log.recordsThrough(at);
  if (!cut) return refuse(`Exchange, model call or tool call ${JSON.stringify(at)}`);

  const kept = keptRecords(connection.id, records.slice(0, cut.length), cut);
  if (start) kept[start.n] = { ...start, content: prompt } as LogRecord;
  // An Exchange that still runs may yet do what its fork would do.
  const isGuarded =
    log.status === 'running' || effectsIn(connection.id, records, isHarmless).some(({ to }) => to >= cut.length);
  const results = carriedResults(replay(connection.id, kept), records.slice(cut.length), cut, result, config);
  const entries: Entry[] = [...results, { type: 'forked', isGuarded }, { type: 'exchange_suspended' }];
  const forked = [...kept, ...(toRecords(entries, kept.length) as LogRecord[])];
  return isGuarded ? guarded(connection.id, forked) : forked;
}

/** A fork in which every call that is not `readOnly` needs approval. One that was given to the original does not count. */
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

/** The id of the call whose approval an entry asks for or decides. */
function approvalIn(entry: Entry): string | undefined {
  if (entry.type === 'approval_requested') return entry.request.toolCallId;
  return entry.type === 'approval_decided' ? entry.decision.toolCallId : undefined;
}

/** The state of the Exchange, and of each sub-agent on the way to the cut. */
function levelsOf(root: Replay, path: readonly string[]): Replay[] {
  const [first, ...rest] = path;
  return first === undefined ? [root] : [root, ...levelsOf(root.subAgent(first), rest)];
}

/** Leaves out what stopped the Exchange, and what was said of steps that the fork has yet to take. */
function keptRecords(id: string, records: readonly LogRecord[], { path, index }: Cut): LogRecord[] {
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

/** The given result, and the recorded results of the calls beside it, so that those do not run again. */
function carriedResults(
  root: Replay,
  later: LogRecord[],
  cut: Cut,
  given: ResultBody | undefined,
  config: AgentConfig,
): Entry[] {
  return levelsOf(root, cut.path).flatMap(({ ledger }, depth): Entry[] => {
    const path = cut.path.slice(0, depth);
    const { calls, states } = ledger.round;
    const target = depth === cut.path.length ? cut.index : calls.findIndex(({ id }) => id === cut.path[depth]);
    const governor = depth === 0 && ledger.workflow ? config.governor : undefined;
    if (calls.length > 0 && depth === 0 && ledger.workflow) workflowFacts(governor, ledger.workflow);
    // The chart's own step, so that a workflow hears of a result exactly as it would in a run.
    const outbox = emptyOutbox();
    const actor = { [OUTBOX]: outbox, [GOVERNOR]: governor } as unknown as AnyActorRef;
    const step = new Step({ ...initialContext(undefined), ledger, settings: config.settings }, actor, () => {});
    const isMoving = (index: number): boolean => governor !== undefined && isGoverned(step, index);
    const entries = later.map((record) => entryAt(record, path));
    const turnEnd = entries.findIndex((entry) => entry?.type === 'tool_turn_ended');
    for (const entry of turnEnd < 0 ? entries : entries.slice(0, turnEnd)) {
      if (entry?.type !== 'tool_ended' || entry.index === target || typeof states[entry.index] !== 'string') continue;
      const start = entries.find((each) => each?.type === 'workflow_changed' && each.index === entry.index);
      // A governed call after a governed target may no longer be allowed, so it is left for the workflow to judge.
      const isLeft =
        isMoving(entry.index) && (target ?? -1) >= 0 && isMoving(target as number) && entry.index > (target as number);
      if (isLeft || !/succeeded|failed|denied/.test(entry.outcome)) continue;
      const needsStart = start?.type === 'workflow_changed' && start.event.toolCallId === calls[entry.index]?.id;
      if (!needsStart || takeCall(step, entry.index, start.event.input)) keepSettlement(step, entry.index, entry);
    }
    if (given && depth === cut.path.length) {
      const call = calls[target as number] as ToolUse;
      if (isMoving(target as number) && !takeCall(step, target as number, call.input))
        throw workflowError(
          step.context.ledger.fault?.message ??
            `The workflow did not allow ${call.name} there, so it can have no result.`,
        );
      keepSettlement(step, target as number, settlementFor(call, given, config));
    }
    const { fault } = step.context.ledger;
    if (fault) throw workflowError(fault.message);
    return outbox.facts.map((fact) =>
      path.reduceRight<Entry>((entry, toolCallId) => ({ type: 'sub_agent', toolCallId, entry }), fact),
    );
  });
}

function settlementFor(call: ToolUse, { output, error }: ResultBody, config: AgentConfig): Settlement {
  const settlement = settlementOf(call, outputOf(error ?? output, error !== undefined), config.maxToolResultChars);
  const keepsOutput = config.governor?.tools.includes(call.name) || !config.tools.get(call.name)?.run;
  return keepsOutput ? { ...settlement, output } : settlement;
}

import { initialContext } from '../../../machines/exchange/context.ts';
import { Step } from '../../../machines/exchange/step.ts';
import { keepSettlement } from '../../../machines/exchange/tool-turn.ts';
import { isGoverned, takeCall } from '../../../machines/exchange/workflow.ts';
import { emptyOutbox } from '../../../machines/outbox.ts';
import type { ToolUse } from '../../history/message.ts';
import type { ResultBody } from '../../ledger/result.ts';
import type { AgentConfig } from '../../runtime/config.ts';
import { settlementOf } from '../../tools/content.ts';
import { readReturned } from '../../tools/returned.ts';
import { workflowError } from '../../workflow/governor.ts';
import { workflowFacts } from '../../workflow/opening.ts';
import type { Entry, LogRecord } from '../log/record.ts';
import type { Replay } from '../log/replay.ts';
import { type Cut, entryAt, levelsOf } from './fork-position.ts';

/** The result that a fork is given, and the recorded results of the calls beside it, so that those do not run again. */
export function carriedResults(
  root: Replay,
  later: LogRecord[],
  cut: Cut,
  given: ResultBody | undefined,
  config: AgentConfig,
): Entry[] {
  return levelsOf(root, cut.path).flatMap(({ ledger }, depth): Entry[] => {
    const path = cut.path.slice(0, depth);
    const { calls } = ledger.round;
    const isInnermost = depth === cut.path.length;
    const target = isInnermost ? (cut.index ?? -1) : calls.findIndex(({ id }) => id === cut.path[depth]);
    const governor = depth === 0 && ledger.workflow ? config.governor : undefined;
    // This throws if the agent does not fit the conversation's workflow.
    if (calls.length > 0 && depth === 0 && ledger.workflow) workflowFacts(governor, ledger.workflow);
    // The chart's own step, so that a workflow hears of a result exactly as it would in a run.
    const outbox = emptyOutbox();
    const step = new Step(
      { ...initialContext(undefined), ledger, settings: config.settings },
      outbox,
      governor,
      () => {},
    );
    keepRecorded(
      step,
      later.flatMap((record) => entryAt(record, path) ?? []),
      target,
    );
    if (given && isInnermost) keepGiven(step, target, given, config);
    const { fault } = step.context.ledger;
    if (fault) throw workflowError(fault.message);
    return outbox.facts.map((fact) =>
      path.reduceRight<Entry>((entry, toolCallId) => ({ type: 'sub_agent', toolCallId, entry }), fact),
    );
  });
}

function movesWorkflow(step: Step, index: number): boolean {
  return step.governor !== undefined && index >= 0 && isGoverned(step, index);
}

/** Keeps what the original went on to record for each call of the turn but `target`. */
function keepRecorded(step: Step, later: Entry[], target: number): void {
  const { calls, states } = step.context.ledger.round;
  const turnEnd = later.findIndex(({ type }) => type === 'tool_turn_ended');
  const turn = turnEnd < 0 ? later : later.slice(0, turnEnd);
  for (const entry of turn) {
    if (entry.type !== 'tool_ended' || entry.index === target || typeof states[entry.index] !== 'string') continue;
    // A governed call after a governed target may no longer be allowed, so it is left for the workflow to judge.
    const isLeft = entry.index > target && movesWorkflow(step, target) && movesWorkflow(step, entry.index);
    if (isLeft || !/succeeded|failed|denied/.test(entry.outcome)) continue;
    const start = turn.find((each) => each.type === 'workflow_changed' && each.index === entry.index);
    const needsStart = start?.type === 'workflow_changed' && start.event.toolCallId === calls[entry.index]?.id;
    if (!needsStart || takeCall(step, entry.index, start.event.input)) keepSettlement(step, entry.index, entry);
  }
}

function keepGiven(step: Step, index: number, { output, error }: ResultBody, config: AgentConfig): void {
  const call = step.context.ledger.round.calls[index] as ToolUse;
  if (movesWorkflow(step, index) && !takeCall(step, index, call.input))
    throw workflowError(
      step.context.ledger.fault?.message ?? `The workflow did not allow ${call.name} there, so it can have no result.`,
    );
  const returned = readReturned(config, call, error ?? output, error !== undefined);
  keepSettlement(step, index, settlementOf(call, returned, config.maxToolResultChars));
}

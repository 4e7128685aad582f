// Checks the decisions and results that a host brings for the calls that wait, before any is posted.
import { awaitedResult, pendingApproval, pendingApprovals, pendingResults } from '../../ledger/ledger.ts';
import type { Decision, ProvidedResult } from '../../ledger/result.ts';
import { ConversationError } from '../errors.ts';
import type { Log } from '../log/log.ts';
import type { LogRecord } from '../log/record.ts';
import type { Replay } from '../log/replay.ts';
import { typeIn } from './messages.ts';

/** Refuses decisions that contradict one in the log or the inbox, and those for a call that has not asked. */
export async function checkDecisions(log: Log, decisions: readonly Decision[]): Promise<void> {
  if (decisions.length === 0) return;
  const { connection, state } = log;
  const made = decisionsIn(log.records);
  const notPending = decisions.filter(({ toolCallId }) => !pendingApproval(state.ledger, toolCallId));
  refuseContrary(made, notPending);
  const unknown = notPending.find(({ toolCallId }) => !made.some((each) => each.toolCallId === toolCallId));
  if (unknown) throw unknownCall(unknown.toolCallId, 'approval', pendingApprovals(state.ledger));
  if (notPending.length === decisions.length) return;
  const waiting = await connection.read((await connection.standing()).inbox.filter((key) => typeIn(key) === 'decide'));
  refuseContrary(
    waiting.flatMap((message) => (message.type === 'decide' ? [message.decision] : [])),
    decisions,
  );
}

export function decisionsIn(records: readonly LogRecord[]): Decision[] {
  return records.flatMap((record) => (record.type === 'approval_decided' ? [record.decision] : []));
}

export function refuseContrary(made: readonly Decision[], decisions: readonly Decision[]): void {
  const verdicts = new Map(made.map(({ toolCallId, approved }) => [toolCallId, approved]));
  const contrary = decisions.find(({ toolCallId, approved }) => verdicts.get(toolCallId) === !approved);
  if (!contrary) return;
  const message = `Call ${JSON.stringify(contrary.toolCallId)} was already ${contrary.approved ? 'denied' : 'approved'}, and the first decision stands.`;
  throw new ConversationError('already_decided', message);
}

/** The names of the tools that lead to a call which awaits its result: those that run sub-agents, then its own. */
export function toolPathTo(state: Replay | undefined, toolCallId: string): string[] {
  const awaited = state && awaitedResult(state.ledger, toolCallId);
  const call = awaited && state.ledger.round.calls[awaited.index];
  if (!call) return [];
  return [call.name, ...(awaited.nested ? toolPathTo(state.subAgents.get(call.id), toolCallId) : [])];
}

/** The results that a call still waits for. One that repeats an answer does nothing, and one for no request is refused. */
export function awaitedAmong({ state, records }: Log, results: readonly ProvidedResult[]): ProvidedResult[] {
  return results.filter(({ toolCallId }) => {
    if (awaitedResult(state.ledger, toolCallId)) return true;
    if (records.some((each) => each.type === 'result_requested' && each.request.toolCallId === toolCallId))
      return false;
    throw unknownCall(toolCallId, 'a result', pendingResults(state.ledger));
  });
}

function unknownCall(toolCallId: string, awaited: string, pending: { toolCallId: string }[]): ConversationError {
  const others = pending.length > 0 ? `These do: ${pending.map((each) => each.toolCallId).join(', ')}.` : 'None does.';
  return new ConversationError(
    'unknown_tool_call',
    `No call ${JSON.stringify(toolCallId)} awaits ${awaited}. ${others}`,
  );
}

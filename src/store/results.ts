import { awaitedResult, pendingResults } from '../ledger/ledger.ts';
import type { ProvidedResult } from '../ledger/result.ts';
import { ConversationError } from './errors.ts';
import type { Log } from './log/log.ts';
import type { Replay } from './log/replay.ts';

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
    const pending = pendingResults(state.ledger).map((request) => request.toolCallId);
    const others = pending.length > 0 ? `These do: ${pending.join(', ')}.` : 'None does.';
    throw new ConversationError(
      'unknown_tool_call',
      `No call ${JSON.stringify(toolCallId)} awaits a result. ${others}`,
    );
  });
}

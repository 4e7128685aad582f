import type { Message, ToolResult } from '../history/message.ts';
import { applyTailEdit, mendTail, type TailEdit } from '../history/tail.ts';
import { type Ledger, pendingApprovals, pendingResults } from './ledger.ts';
import type { ExchangeResult } from './result.ts';
import { answeredOnStop } from './tool-outcome.ts';

/** The edit that lets the ledger's history be continued. Finished calls keep their results. */
export function mendOf({ messages, round }: Ledger): TailEdit | undefined {
  return mendTail(messages, (call, index): ToolResult => {
    const state = round.states[index] ?? 'open';
    if (typeof state !== 'string') return state;
    return answeredOnStop(call, state).result;
  });
}

/** The history as it would stand if the Exchange ended now. */
export function continuable(ledger: Ledger): Message[] {
  const edit = mendOf(ledger);
  return edit ? applyTailEdit(ledger.messages, edit) : ledger.messages;
}

/** The result of an Exchange. One whose actor was stopped before it could end counts as aborted. */
export function resultOf(ledger: Ledger, output: unknown, conversationId: string | null): ExchangeResult {
  const { exchangeId, kind, text, turns, toolRounds, toolCalls, llmCalls, usage, stopDetails, error } = ledger;
  const stopReason = ledger.stopReason ?? 'aborted';
  const isSuspended = stopReason === 'suspended';
  const hasEnded = ledger.stopReason !== null && !isSuspended;
  return {
    exchangeId,
    ...(conversationId !== null && { conversationId }),
    kind,
    stopReason,
    text,
    ...(stopReason === 'end_turn' && output !== undefined && { output }),
    messages: hasEnded ? ledger.messages : continuable(ledger),
    turns,
    toolRounds,
    toolCalls,
    llmCalls,
    usage,
    // Steering that is stored is delivered on resume, so handing it back too would double it.
    undelivered: isSuspended && conversationId !== null ? [] : ledger.inbox.map(({ content }) => content),
    pendingApprovals: isSuspended ? pendingApprovals(ledger) : [],
    pendingResults: isSuspended ? pendingResults(ledger) : [],
    ...(ledger.workflow && { workflow: ledger.workflow }),
    ...(stopDetails && { stopDetails }),
    ...(error && { error }),
  } as ExchangeResult;
}

import { NO_ROUND } from '../../src/ledger/ledger.ts';
import type { ErrorInfo, ExchangeResult, StopReason } from '../../src/ledger/result.ts';
import { resultOf } from '../../src/ledger/summary.ts';
import { decide, decisionOf, dismissApprover } from './approvals.ts';
import type { ExchangeContext, HostEvent, Opened } from './context.ts';
import { acceptSteering, keepUndelivered } from './input-turns.ts';
import { closeHistory } from './mending.ts';
import type { Step } from './step.ts';
import { abort, suspend } from './stopping.ts';

export function holdUntilOpen({ context }: Step, event: HostEvent): void {
  context.waiting = [...context.waiting, event];
}

export function open(step: Step, { type: _, resumed, ...opened }: Opened): void {
  const { context } = step;
  const { waiting } = context;
  Object.assign(context, opened, { input: null, waiting: [] });
  const { conversationId, ledger } = context;
  step.announce({
    type: 'exchange_start',
    kind: ledger.kind,
    resumed,
    ...(conversationId !== null && { conversationId }),
  });
  if (ledger.stopReason !== null) {
    for (const event of waiting) if (event.type === 'steer') keepUndelivered(step, event);
    return;
  }
  for (const decision of opened.decisions) decide(step, decision);
  for (const event of waiting) {
    if (event.type === 'abort') abort(step);
    else if (event.type === 'suspend') suspend(step);
    else if (event.type === 'steer') acceptSteering(step, event);
    else decide(step, decisionOf(event));
  }
}

/**
 * A snapshot can be taken between a child's event and its delivery, so restored children are not trusted. They are
 * dropped, and the ledger says what is left to do, exactly as after a crash.
 */
export function dropRestoredChildren(step: Step): void {
  const { context } = step;
  for (const { id } of context.slots) step.stop(id);
  step.stop('llmCall');
  dismissApprover(step);
  Object.assign(context, { slots: [], admitted: 0, announced: 0, draft: NO_ROUND, isCalling: false });
}

export function stop(step: Step, _event: unknown, reason: StopReason | 'limit'): void {
  const stopReason = reason === 'limit' ? (step.context.ledger.limit as StopReason) : reason;
  if (stopReason === 'suspended') {
    step.commit({ type: 'exchange_suspended' });
    return;
  }
  const error = stopReason === 'error' ? errorOf(step.context) : undefined;
  closeHistory(step);
  step.commit({ type: 'exchange_ended', stopReason, error });
}

function errorOf({ fault, attempt, ledger }: ExchangeContext): ErrorInfo {
  return (
    fault ??
    attempt.failure?.error ?? {
      code: 'invalid_output',
      message: `The model failed twice to give the output. ${ledger.objection?.text}`,
    }
  );
}

/** The store did not take the last write, so whatever was decided, the Exchange has failed. */
export function failToClose(step: Step, { error }: { error: ErrorInfo }): void {
  closeHistory(step);
  step.commit({ type: 'exchange_ended', stopReason: 'error', error });
}

export function resultIn({ ledger, output, conversationId, late }: ExchangeContext): ExchangeResult {
  const result = resultOf(ledger, output, conversationId);
  result.undelivered.push(...late);
  return result;
}

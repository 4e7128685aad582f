import {
  type AwaitedResult,
  awaitedResult,
  isPending,
  pendingApprovals,
  pendingResults,
} from '../../src/ledger/ledger.ts';
import type { ErrorInfo } from '../../src/ledger/result.ts';
import { approvalOf } from './approvals.ts';
import type { ExchangeContext } from './context.ts';
import { canAdmitCall, leavePlace, takePlace } from './slots.ts';
import type { EventOf, Step } from './step.ts';

// What holds for calls that wait, whether for approval or for a result from outside.

export function awaitsApproval({ ledger }: ExchangeContext): boolean {
  return ledger.round.approvals.some(isPending);
}

/** An approval comes first: while one is awaited, that is what the chart's state says. */
export function awaitsOnlyResults(context: ExchangeContext): boolean {
  return context.ledger.round.awaited.length > 0 && !awaitsApproval(context);
}

/** Nothing runs, is being judged, can start, or has to be stopped. */
export function isIdle(context: ExchangeContext): boolean {
  const { slots, ledger } = context;
  const isAtWork = slots.busy.length > 0 || isJudging(context) || canAdmitCall(context);
  return !isAtWork && ledger.fault === null && !ledger.round.isLast;
}

/** Whether a provided result is being validated. After a restart, one may wait for its call to start or be approved. */
function isJudging(context: ExchangeContext): boolean {
  return context.provided.some(({ toolCallId }) => {
    const { index } = awaitedResult(context.ledger, toolCallId) as AwaitedResult;
    const approval = approvalOf(context, index);
    return context.slots.actors.includes(index) && !(approval && isPending(approval));
  });
}

/** `stopWhen` has said to stop, and the calls that were running have ended. */
export function isOverBudget(context: ExchangeContext): boolean {
  return context.ledger.round.isLast === true && context.slots.busy.length === 0 && !isJudging(context);
}

/** A sub-agent holds no place while all of its work waits. It keeps it if its decision is already on the way. */
export function noteSubAgentWaiting({ context, slots }: Step, { index, isWaiting }: EventOf<'subAgent.waiting'>): void {
  const { approvals, awaited } = context.ledger.round;
  const unanswered = [...approvals.filter(isPending), ...awaited, ...slots.queued];
  if (isWaiting && unanswered.some((each) => each.index === index)) leavePlace(slots, index);
  else takePlace(slots, index);
}

export function noApproverError({ ledger }: ExchangeContext): ErrorInfo {
  const name = JSON.stringify(pendingApprovals(ledger)[0]?.name);
  return {
    code: 'approval_required',
    message:
      `Tool ${name} needs approval, and nobody can give it. Pass \`onApproval\` to run(), ` +
      'use start() and call approve(), or give the agent a `store` so that it can suspend.',
  };
}

export function noProviderError({ ledger }: ExchangeContext): ErrorInfo {
  const name = JSON.stringify(pendingResults(ledger)[0]?.name);
  return {
    code: 'result_required',
    message:
      `Tool ${name} gets its result from outside, and nobody can give it. ` +
      'Use start() and call provideResult(), or give the agent a `store` so that it can suspend.',
  };
}

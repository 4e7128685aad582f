import { copyJson } from '../../src/history/json.ts';
import { type Approval, pendingApproval, pendingApprovals } from '../../src/ledger/ledger.ts';
import type { ApprovalRequest, Decision } from '../../src/ledger/result.ts';
import { type ExchangeContext, isProceeding, type Slot } from './context.ts';
import { callAt, canAdmitCall, isRunning, startableCall, updateSlot } from './slots.ts';
import type { EventOf, Step } from './step.ts';

export function askedBefore({ ledger }: ExchangeContext, index: number): Approval | undefined {
  return ledger.round.approvals.find((approval) => approval.index === index && !approval.nested);
}

export function gatedCall(context: ExchangeContext): Slot | undefined {
  return isProceeding(context) ? context.slots.find(({ status }) => status === 'gated') : undefined;
}

/** The request to put to the `onApproval` function next. It is asked about one at a time. */
export function nextQuestion(context: ExchangeContext): ApprovalRequest | undefined {
  if (context.approver !== 'function' || context.asking !== null || !isProceeding(context)) return undefined;
  return context.ledger.round.approvals.find(
    ({ index, decision }) => !decision && context.slots.some((slot) => slot.index === index),
  )?.request;
}

/** A call waits, and nothing runs or can start. */
export function onlyApprovalsRemain(context: ExchangeContext): boolean {
  const { slots, ledger } = context;
  if (ledger.round.approvals.length === 0 || !isProceeding(context)) return false;
  if (slots.some(({ status }) => status !== 'asking' && status !== 'delegating' && status !== 'queued')) return false;
  const isWaiting = slots.length > 0 && ledger.round.approvals.some(({ decision }) => !decision);
  return isWaiting && !canAdmitCall(context) && !startableCall(context) && !nextQuestion(context);
}

export function requestApproval(step: Step): void {
  const { context } = step;
  const slot = gatedCall(context);
  if (!slot?.proposal) return;
  const { id: toolCallId, name } = callAt(context, slot.index);
  const request = { toolCallId, name, input: slot.proposal.input };
  const asked = askedBefore(context, slot.index);
  updateSlot(context, slot, { status: 'asking' });
  if (asked?.decision) {
    passOn(step, asked, asked.decision);
    return;
  }
  if (!asked) step.commit({ type: 'approval_requested', index: slot.index, request, rawInput: slot.proposal.rawInput });
  step.announce({ type: 'approval_request', ...copyJson(request) });
  const early = context.decisions.find((decision) => decision.toolCallId === toolCallId);
  if (early) decide(step, early);
  else tellParent(step, request);
}

/** A sub-agent announces its own requests and their answers, so these are only kept and routed here. */
export function adoptRequest(step: Step, { index, request }: EventOf<'subAgent.asked'>): void {
  step.commit({ type: 'approval_requested', index, request, nested: true });
  tellParent(step, request);
}

export function noteSubAgentWaiting({ context }: Step, { index, isWaiting }: EventOf<'subAgent.waiting'>): void {
  const slot = context.slots.find((each) => each.index === index && isRunning(each));
  if (slot) updateSlot(context, slot, { status: isWaiting ? 'delegating' : 'running' });
}

function tellParent(step: Step, request: ApprovalRequest): void {
  const { exchangeId } = step.context.ledger;
  step.tellParent({ type: 'approval_request', exchangeId, ...copyJson(request) });
}

export function askApprover(step: Step): void {
  const request = nextQuestion(step.context);
  if (!request) return;
  step.context.asking = request.toolCallId;
  step.spawn('askApprover', 'approver', request);
}

export function dismissApprover(step: Step): void {
  const { context } = step;
  if (context.asking !== null) step.stop('approver');
  context.asking = null;
}

export function decisionOf({ type, toolCallId, by, ...rest }: EventOf<'approve' | 'deny'>): Decision {
  const reason = 'reason' in rest && typeof rest.reason === 'string' ? rest.reason : undefined;
  return { toolCallId, approved: type === 'approve', ...(reason && { reason }), ...(by && { by }) };
}

/** The first decision on a request stands. Any other, and any for a call that asked nothing, does nothing. */
export function decide(step: Step, decision: Decision): void {
  const approval = pendingApproval(step.context.ledger, decision.toolCallId);
  if (!approval) return;
  step.commit({ type: 'approval_decided', decision });
  if (!approval.nested) step.announce({ type: 'approval_resolved', ...decision });
  if (step.context.asking === decision.toolCallId) dismissApprover(step);
  passOn(step, approval, decision);
}

function passOn(step: Step, { index, nested }: Approval, decision: Decision): void {
  const slot = step.context.slots.find((each) => each.index === index);
  if (!slot || !(nested ? isRunning(slot) : slot.status === 'asking')) return;
  updateSlot(step.context, slot, { status: nested ? 'running' : decision.approved ? 'queued' : 'leaving' });
  step.send(slot.id, { type: 'decide', decision });
}

/** Tells listeners that a call which ended unanswered needs no answer any more. */
export function withdrawRequests(step: Step, at: number): void {
  for (const { index, request, decision, nested } of step.context.ledger.round.approvals) {
    if (index !== at || decision) continue;
    const { toolCallId } = request;
    if (step.context.asking === toolCallId) dismissApprover(step);
    if (!nested)
      step.announce({ type: 'approval_resolved', toolCallId, approved: false, reason: 'The exchange stopped.' });
  }
}

export function noApproverError({ ledger }: ExchangeContext): { code: string; message: string } {
  const name = JSON.stringify(pendingApprovals(ledger)[0]?.name);
  return {
    code: 'approval_required',
    message:
      `Tool ${name} needs approval, and nobody can give it. Pass \`onApproval\` to run(), ` +
      'use start() and call approve(), or give the agent a `store` so that it can suspend.',
  };
}

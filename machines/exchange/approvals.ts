import { copyJson } from '../../src/json/sendable.ts';
import { canonical } from '../../src/json/text.ts';
import { type Approval, pendingApproval, requestOf } from '../../src/ledger/ledger.ts';
import type { Decision } from '../../src/ledger/result.ts';
import type { Proposal } from '../tool-execution.ts';
import type { ExchangeContext } from './context.ts';
import { callAt, leavePlace, roundOf, takePlace } from './slots.ts';
import type { EventOf, Step } from './step.ts';

/** The request that a call has made for itself, as opposed to those of a sub-agent that it runs. */
export function approvalOf(context: ExchangeContext, index: number): Approval | undefined {
  return roundOf(context).approvals.find((approval) => approval.index === index && !approval.nested);
}

/** A call that needs approval gives up its place. One that began early asks once its reply has been kept. */
export function noteAsked(step: Step, index: number, { input, ...earlier }: Proposal): void {
  const { context } = step;
  const { id: toolCallId, name } = callAt(context, index);
  const approval = { index, request: { toolCallId, name, input }, ...earlier };
  leavePlace(step.slots, index);
  if (context.draft) context.draft = { ...context.draft, approvals: [...context.draft.approvals, approval] };
  else requestApproval(step, approvalOf(context, index) ?? approval);
}

export function noteSubAgentAsked(step: Step, { index, request }: EventOf<'subAgent.asked'>): void {
  const { toolCallId, name, input, rawInput } = request;
  const approval: Approval = { index, request: { toolCallId, name, input }, nested: true };
  if (canonical(rawInput) !== canonical(input)) approval.rawInput = rawInput;
  const known = step.context.ledger.round.approvals.find((each) => each.request.toolCallId === toolCallId);
  requestApproval(step, known ?? approval);
}

/** Puts a request to the host. One that was made before a restart is put again, unless it has its decision. */
export function requestApproval(step: Step, approval: Approval): void {
  const { round, exchangeId } = step.context.ledger;
  if (approval.decision) {
    passOn(step, approval, approval.decision);
    return;
  }
  const request = requestOf(approval);
  if (!round.approvals.includes(approval)) step.commit({ type: 'approval_requested', ...approval });
  else if (!approval.nested) step.announce({ type: 'approval_request', ...request });
  step.send({ to: 'parent', event: { type: 'approval_request', exchangeId, ...request } });
}

/** The first decision on a request stands. Any other, and any for a call that has not asked, does nothing. */
export function decide(step: Step, given: Decision): void {
  const approval = pendingApproval(step.context.ledger, given.toolCallId);
  if (!approval) return;
  const decision = decisionOn(approval, given);
  step.commit({ type: 'approval_decided', decision });
  passOn(step, approval, decision);
}

/** A decision as it is stored. */
export function decisionOn(approval: Approval, given: Decision): Decision {
  const { toolCallId, approved, reason, by } = given;
  const decision: Decision = { toolCallId, approved };
  if (reason && typeof reason === 'string') decision.reason = reason;
  if (by && typeof by === 'string') decision.by = by;
  const input = approved ? editIn(given, approval) : undefined;
  if (input !== undefined) decision.input = input;
  return decision;
}

/** A decision is often its request spread, and an input that only echoes the request must not be parsed a second time. */
function editIn({ input, rawInput }: Decision & { rawInput?: unknown }, approval: Approval): unknown {
  const given = [input, rawInput].filter((each) => each !== undefined);
  if (given.length === 0) return undefined;
  const shown = [approval.request.input, approval.rawInput].map(canonical);
  return copyJson(given.find((each) => !shown.includes(canonical(each))));
}

function passOn(step: Step, { index, nested }: Approval, decision: Decision): void {
  const { slots } = step;
  const to = slots.actors.indexOf(index);
  const isBusy = slots.busy.includes(index);
  // A call that has yet to ask again after a restart finds its decision when it does.
  if (to < 0 || (isBusy && !nested)) return;
  if (nested && !isBusy) {
    slots.queued = slots.queued.concat({ index, event: { type: 'decide', decision } });
    return;
  }
  if (decision.approved && !nested) slots.queued = slots.queued.concat({ index, event: { type: 'recheck' } });
  else takePlace(slots, index);
  step.send({ to, event: { type: 'decide', decision } });
}

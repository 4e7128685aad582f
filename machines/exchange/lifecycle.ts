import { exchangeStart } from '../../src/ledger/announce.ts';
import { isHalting, type Ledger } from '../../src/ledger/ledger.ts';
import type { ErrorInfo, StopReason } from '../../src/ledger/result.ts';
import { closingFacts } from '../../src/mend/closing.ts';
import { decide } from './approvals.ts';
import type { ExchangeContext, Opened } from './context.ts';
import { decisionEvent, decisionOf } from './decision-event.ts';
import { acceptSteering, deliverInput, hasPrompt, keepNotice, keepUndelivered } from './input-turns.ts';
import { provideResult } from './results.ts';
import type { Step } from './step.ts';
import { keepSettlement } from './tool-turn.ts';
import { takeHostEvent } from './workflow.ts';

export function wasToldToSuspend({ held }: ExchangeContext): boolean {
  return held.some(({ type }) => type === 'suspend');
}

export function open(step: Step, opened: Opened): void {
  const { context } = step;
  const held = opened.wasFollowed ? [] : context.held;
  const { ledger, conversationId } = opened;
  context.input = null;
  context.held = [];
  context.ledger = ledger;
  context.conversationId = conversationId;
  context.settings = opened.settings;
  context.approver = opened.approver;
  context.provider = opened.provider;
  context.late = opened.late ?? context.late;
  context.output = opened.output;
  step.announce(exchangeStart(ledger, opened.resumed, conversationId));
  if (ledger.stopReason !== null) {
    for (const event of held) if (event.type === 'steer') keepUndelivered(step, event);
    return;
  }
  // In the order in which they were given, since the first decision on a request stands.
  for (const event of [...(opened.waiting ?? []), ...opened.decisions.map(decisionEvent), ...held]) {
    if (event.type === 'abort') abort(step);
    else if (event.type === 'notify') keepNotice(step, event);
    else if (event.type === 'steer') acceptSteering(step, event);
    else if (event.type === 'provideResult') provideResult(step, event);
    else if (event.type === 'workflow') takeHostEvent(step, event);
    else if (event.type === 'tool_ended') keepSettlement(step, event.index, event);
    else if (event.type !== 'suspend') decide(step, decisionOf(event));
  }
}

/** The first abort or fault gives the stop reason. */
export function abort(step: Step): void {
  if (!isHalting(step.context.ledger)) step.commit({ type: 'abort_requested' });
}

export function fail(step: Step, { error }: { error: ErrorInfo }): void {
  if (!isHalting(step.context.ledger)) step.commit({ type: 'fault_raised', error });
}

export function stop(step: Step, _event: unknown, reason: StopReason | 'limit'): void {
  const { ledger } = step.context;
  const stopReason = reason === 'limit' ? (ledger.limit as StopReason) : reason;
  // A prompt that was accepted belongs to the history, however soon the Exchange is stopped.
  if (hasPrompt(ledger)) deliverInput(step);
  if (stopReason === 'suspended') step.commit({ type: 'exchange_suspended' });
  else end(step, stopReason, stopReason === 'error' ? errorOf(ledger) : undefined);
}

function end(step: Step, stopReason: Exclude<StopReason, 'suspended'>, error: ErrorInfo | undefined): void {
  for (const fact of closingFacts(step.context.ledger)) step.commit(fact);
  step.commit({ type: 'exchange_ended', stopReason, error });
}

function errorOf({ fault, attempt, objection }: Ledger): ErrorInfo {
  const message = `The model failed twice to give the output. ${objection?.text}`;
  return fault ?? attempt.failure?.error ?? { code: 'invalid_output', message };
}

/** The store did not take the last write, so whatever was decided, the Exchange has failed. */
export function failToClose(step: Step, { error }: { error: ErrorInfo }): void {
  end(step, 'error', error);
}

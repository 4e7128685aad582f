import type { ErrorInfo } from '../../src/ledger/result.ts';
import { dismissApprover } from './approvals.ts';
import { isHalting, isProceeding, type Slot } from './context.ts';
import { isRunning } from './slots.ts';
import type { Step } from './step.ts';

export function abort(step: Step): void {
  if (isHalting(step.context)) return;
  stopChildren(step, () => false);
  step.commit({ type: 'abort_requested' });
}

export function failWith(step: Step, { error }: { error: ErrorInfo }): void {
  if (isHalting(step.context)) return;
  stopChildren(step, () => false);
  step.context.fault = error;
}

/** Running tools finish. A model call is cancelled: it has no effect, and `resume` makes it again. */
export function suspend(step: Step): void {
  if (!isProceeding(step.context)) return;
  stopChildren(step, isRunning);
  step.context.suspending = true;
}

/** Each child answers in the same tick, with whatever it had finished. */
function stopChildren(step: Step, isSpared: (slot: Slot) => boolean): void {
  const { context } = step;
  context.slots = context.slots.map((slot) => {
    if (slot.status === 'leaving') return slot;
    step.send(slot.id, { type: isSpared(slot) ? 'suspend' : 'interrupt' });
    return isSpared(slot) ? slot : { ...slot, status: 'leaving' };
  });
  if (context.isCalling && !context.suspending) step.send('llmCall', { type: 'cancel' });
  dismissApprover(step);
}

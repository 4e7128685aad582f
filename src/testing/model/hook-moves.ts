import type { AnyEventObject } from 'xstate';
import { pendingApprovals } from '../../ledger/ledger.ts';
import type { ErrorInfo } from '../../ledger/result.ts';
import { labelOf, type MoveType } from '../move.ts';
import type { Bounds } from './bounds.ts';
import type { Actor, Scene } from './world.ts';
import type { Choice } from './world-step.ts';

export const HOOK_THREW: ErrorInfo = { code: 'hook_error', message: 'Host code threw.' };

const FAULT = { type: 'fault', error: HOOK_THREW };

/** An `onApproval` function is asked about one request at a time, the oldest first. */
export function approverMoves(approver: Actor, { context }: Scene): Choice[] {
  const [request] = pendingApprovals(context.ledger);
  if (!request || !approver.snapshot?.hasTag('awaitingApproval')) return [];
  const { toolCallId, name } = request;
  const call = labelOf({ id: toolCallId, name });
  return [
    answer(approver, 'approver.approve', `onApproval approves ${call}`, { type: 'approve', toolCallId }),
    answer(approver, 'approver.deny', `onApproval denies ${call}`, { type: 'deny', toolCallId }),
    answer(approver, 'approver.throw', 'onApproval throws', FAULT),
  ];
}

export function reviewMoves(review: Actor, { config }: Scene, { outputs }: Bounds): Choice[] {
  const object = (type: MoveType, words: string, reason: string): Choice =>
    answer(review, type, words, { type: 'reviewed', objection: { reason, text: 'Try again.' } });
  return [
    ...outputs.map((output) => {
      const words = `the answer is accepted${output === undefined ? '' : ` as ${JSON.stringify(output)}`}`;
      return answer(review, 'review.accept', words, { type: 'reviewed', output });
    }),
    ...(config.output ? [object('review.invalid', 'the answer breaks its schema', 'invalid_output')] : []),
    ...(config.hooks.beforeFinish
      ? [
          object('review.feedback', 'beforeFinish sends the model back', 'feedback'),
          answer(review, 'review.throw', 'beforeFinish throws', FAULT),
        ]
      : []),
  ];
}

export function stopWhenMoves(check: Actor): Choice[] {
  return [
    answer(check, 'stopWhen.goOn', 'stopWhen says no', { type: 'progressChecked', stop: false }),
    answer(check, 'stopWhen.stop', 'stopWhen says yes', { type: 'progressChecked', stop: true }),
    answer(check, 'stopWhen.throw', 'stopWhen throws', FAULT),
  ];
}

export function timerMoves(timer: Actor): Choice[] {
  return [answer(timer, 'timer.fire', 'the backoff ends', { type: 'waited' })];
}

function answer(effect: Actor, type: MoveType, words: string, event: AnyEventObject): Choice {
  return { move: { type, words }, make: (step) => step.answer(effect, event) };
}

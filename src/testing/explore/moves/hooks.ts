import type { AnyEventObject } from 'xstate';
import type { Brief } from '../../../ledger/fact.ts';
import type { ErrorInfo } from '../../../ledger/result.ts';
import type { MoveType } from '../../report/move.ts';
import { afterBrief } from '../monitor.ts';
import type { Answer } from '../played-values.ts';
import type { Actor, ExchangeView } from '../world.ts';
import type { Choice } from '../world-step.ts';

export const HOOK_THREW: ErrorInfo = { code: 'hook_error', message: 'Host code threw.' };

const FAULT = { type: 'fault', error: HOOK_THREW };

/** `given` is the answer under review, unless the model gave none. */
export function reviewMoves(review: Actor, { ref, config }: ExchangeView, given: Answer | undefined): Choice[] {
  const verdict = (type: MoveType, words: string, fields: object): Choice => ({
    move: { type, words },
    isAutomatic: type === 'review.accept',
    make(step) {
      step.note(ref, { answer: undefined });
      step.answer(review, { type: 'reviewed', ...fields });
    },
  });
  const object = (type: MoveType, words: string, reason: string): Choice =>
    verdict(type, words, { objection: { reason, text: 'Try again.' } });
  const invalid = object('review.invalid', 'the answer breaks its schema', 'invalid_output');
  if (config.output && !given) return [{ ...invalid, isAutomatic: true }];
  return [
    verdict('review.accept', 'the answer is accepted', { output: given?.output }),
    ...(config.output ? [invalid] : []),
    ...(config.hooks.beforeFinish
      ? [
          object('review.feedback', 'beforeFinish sends the model back', 'feedback'),
          answer(review, 'review.throw', 'beforeFinish throws', FAULT),
        ]
      : []),
  ];
}

/** What `beforeLlmCall` may say. The offer that it makes is of the first tool alone. */
export function briefMoves(asking: Actor, { config }: ExchangeView): Choice[] {
  const give = (type: MoveType, words: string, brief: Brief): Choice => ({
    move: { type, words: `beforeLlmCall ${words}`, brief },
    isAutomatic: type === 'brief.nothing',
    make(step) {
      step.see(asking.ref, (monitor) => afterBrief(monitor, brief));
      step.answer(asking, { type: 'briefed', brief });
    },
  });
  const [first, second] = config.tools.keys();
  return [
    give('brief.nothing', 'says nothing', {}),
    ...(first && second ? [give('brief.tools', `offers only ${first}`, { tools: [first] })] : []),
    give('brief.guidance', 'gives guidance', { guidance: 'Be brief.' }),
    give('brief.model', 'names another model', { model: 'claude-opus-5-5' }),
    stopping(answer(asking, 'brief.stop', 'beforeLlmCall says stop', { type: 'toldToStop' }), asking),
    answer(asking, 'brief.throw', 'beforeLlmCall throws', FAULT),
  ];
}

export function stopWhenMoves(check: Actor): Choice[] {
  return [
    {
      ...answer(check, 'stopWhen.goOn', 'stopWhen says no', { type: 'progressChecked', stop: false }),
      isAutomatic: true,
    },
    stopping(answer(check, 'stopWhen.stop', 'stopWhen says yes', { type: 'progressChecked', stop: true }), check),
    answer(check, 'stopWhen.throw', 'stopWhen throws', FAULT),
  ];
}

export function timerMoves(timer: Actor): Choice[] {
  return [answer(timer, 'timer.fire', 'the backoff ends', { type: 'waited' })];
}

function stopping({ move, make }: Choice, { ref }: Actor): Choice {
  return {
    move,
    make(step) {
      step.see(ref, (monitor) => ({ ...monitor, isToldToStop: true }));
      make(step);
    },
  };
}

function answer(effect: Actor, type: MoveType, words: string, event: AnyEventObject): Choice {
  return { move: { type, words }, make: (step) => step.answer(effect, event) };
}

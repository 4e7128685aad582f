import { applyEdits } from '../history/edit.ts';
import { openServerCalls, withoutThinking } from '../history/mend.ts';
import type { Message } from '../history/message.ts';
import type { Mend } from './fact.ts';
import { firstAttempt, type Ledger, type Trial } from './ledger.ts';

/** The fields of a ledger that a mend changes. */
export function applyMend(ledger: Ledger, { reason, edits, isTrial }: Mend): Partial<Ledger> {
  const { messages, container, phase, attempt } = ledger;
  const trial = ledger.trial ?? { mends: 0, messages, container };
  if (reason === 'undone') return { messages: trial.messages, container: trial.container, trial: null };
  const mended = {
    messages: reason === 'thinking' ? withoutThinking(messages) : applyEdits(messages, edits),
    container: reason === 'container' ? null : container,
    trial: null,
  };
  if (!isTrial) return mended;
  const fits = reason === 'too_long';
  return {
    ...mended,
    trial: { ...trial, mends: trial.mends + 1 },
    attempt: firstAttempt(attempt.fallbacks),
    phase: fits && phase === 'overflow' ? 'input' : phase,
    isTooLong: ledger.isTooLong && !fits,
  };
}

/** Input that enters while mends are on trial must outlive their undoing. If it could not, they stay. */
export function trialWith(trial: Trial | null, input: Message): Trial | null {
  if (!trial || openServerCalls(trial.messages).ids.size > 0) return null;
  return { ...trial, messages: [...trial.messages, input] };
}

import { applyEdits } from '../history/edit.ts';
import { openServerCalls, withoutThinking } from '../history/mend.ts';
import type { Message } from '../history/message.ts';
import type { Mend } from './fact.ts';
import type { Ledger, Trial } from './ledger.ts';

export function applyMend(ledger: Ledger, { reason, edits, isTrial }: Mend): Ledger {
  const { messages, container, phase } = ledger;
  const trial = ledger.trial ?? { mends: 0, messages, container };
  if (reason === 'undone') return { ...ledger, messages: trial.messages, container: trial.container, trial: null };
  return {
    ...ledger,
    messages: reason === 'thinking' ? withoutThinking(messages) : applyEdits(messages, edits),
    container: reason === 'container' ? null : container,
    trial: isTrial ? { ...trial, mends: trial.mends + 1 } : null,
    phase: isTrial && reason === 'too_long' && phase === 'overflow' ? 'input' : phase,
  };
}

/** Input that enters while mends are on trial must outlive their undoing. If it could not, they stay. */
export function trialWith(trial: Trial | null, input: Message): Trial | null {
  if (!trial || openServerCalls(trial.messages).ids.size > 0) return null;
  return { ...trial, messages: [...trial.messages, input] };
}

import { asUserText } from '../history/briefing.ts';
import { applyEdits } from '../history/edit.ts';
import type { Message } from '../history/message.ts';
import { openServerCalls, withoutThinking } from '../history/tail.ts';
import type { Mend } from './fact.ts';
import { firstAttempt, type Ledger, type Trial } from './ledger.ts';

/** The fields of a ledger that a mend changes. */
export function applyMend(ledger: Ledger, mend: Mend): Partial<Ledger> {
  const { reason, isTrial } = mend;
  const { messages, container, phase, attempt, refusesSystem } = ledger;
  const trial = ledger.trial ?? { mends: 0, messages, container, refusesSystem };
  const { mends, ...before } = trial;
  if (reason === 'undone') return { ...before, trial: null };
  const mended = {
    messages: mendedMessages(messages, mend),
    refusesSystem: refusesSystem || reason === 'system_role',
    container: reason === 'container' ? null : container,
    trial: null,
  };
  if (!isTrial) return mended;
  const fits = reason === 'too_long';
  return {
    ...mended,
    trial: { ...trial, mends: mends + 1 },
    attempt: firstAttempt(attempt.fallbacks),
    phase: fits && phase === 'overflow' ? 'input' : phase,
    isTooLong: ledger.isTooLong && !fits,
  };
}

function mendedMessages(messages: Message[], { reason, edits }: Mend): Message[] {
  if (reason !== 'system_role') return reason === 'thinking' ? withoutThinking(messages) : applyEdits(messages, edits);
  const first = messages.findIndex(({ role }) => role === 'system');
  return first < 0
    ? messages
    : messages.slice(0, first).concat(withoutThinking(messages.slice(first).flatMap(asUserText)));
}

/** Adds new input to the history that an undo would restore. If it cannot follow that history, the mends become final. */
export function trialWith(trial: Trial | null, input: Message): Trial | null {
  if (!trial || openServerCalls(trial.messages).ids.size > 0) return null;
  return { ...trial, messages: [...trial.messages, input] };
}

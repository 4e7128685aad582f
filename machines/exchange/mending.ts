import { mendEvent } from '../../src/ledger/announce.ts';
import type { Fact, Mend } from '../../src/ledger/fact.ts';
import { closingFacts } from '../../src/mend/closing.ts';
import { trialMend } from '../../src/mend/mender.ts';
import { needsCompaction } from './assistant-turn.ts';
import { type ExchangeContext, FIRST_ATTEMPT, isProceeding } from './context.ts';
import type { Step } from './step.ts';

/** The mend after which the call is made again. A summary that would do is tried first. */
export function nextMend(context: ExchangeContext): Mend | undefined {
  const { lastFailure, ledger } = context;
  return lastFailure && isProceeding(context) && !needsCompaction(context) ? trialMend(ledger, lastFailure) : undefined;
}

export function mend(step: Step): void {
  const { context } = step;
  const fact = nextMend(context);
  if (fact) commit(step, fact);
  context.attempt = { ...FIRST_ATTEMPT, model: context.attempt.model };
  context.lastFailure = null;
  context.isTooLong &&= fact?.reason !== 'too_long';
}

export function closeHistory(step: Step): void {
  for (const fact of closingFacts(step.context.ledger, step.context.lastFailure)) commit(step, fact);
}

function commit(step: Step, fact: Fact): void {
  step.commit(fact);
  if (fact.type === 'history_edited') step.announce(mendEvent(fact));
}

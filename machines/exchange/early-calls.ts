import { toolCallEvent, unansweredEnd } from '../../src/ledger/announce.ts';
import { NO_ROUND } from '../../src/ledger/ledger.ts';
import { outcomeOf } from '../../src/ledger/tool-outcome.ts';
import { type ExchangeContext, isProceeding } from './context.ts';
import { policyOf } from './slots.ts';
import type { EventOf, Step } from './step.ts';

export function isLeadingReadOnly(context: ExchangeContext, { index, call }: EventOf<'llmCall.toolCall'>): boolean {
  const isLeading = index === context.draft.calls.length;
  return isLeading && policyOf(context, call).early && context.ledger.limit === null && isProceeding(context);
}

export function addEarlyCall(step: Step, { call }: EventOf<'llmCall.toolCall'>): void {
  const { draft } = step.context;
  step.context.draft = { ...draft, calls: [...draft.calls, call], states: [...draft.states, 'open'] };
  step.announce(toolCallEvent(call));
}

/** Once the reply has ended, its early calls become part of its tool turn, or are dropped with it. */
export function settleDraft(step: Step, isKept: boolean): void {
  const { context } = step;
  const { calls, states } = context.draft;
  if (calls.length === 0) return;
  context.draft = NO_ROUND;
  if (isKept && calls.every(({ id }, index) => context.ledger.round.calls[index]?.id === id)) {
    context.announced = calls.length;
    for (const [index, state] of states.entries()) {
      if (state === 'started') step.commit({ type: 'tool_started', index });
      else if (state !== 'open') step.commit({ type: 'tool_ended', index, outcome: outcomeOf(state), result: state });
    }
    return;
  }
  for (const { id, status } of context.slots) {
    if (status !== 'leaving') step.send(id, { type: 'interrupt' });
    step.stop(id);
  }
  for (const [index, call] of calls.entries()) {
    if (typeof states[index] === 'string') step.announce(unansweredEnd(call, 'discarded'));
  }
  context.slots = [];
  context.admitted = 0;
}

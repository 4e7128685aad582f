import { toolCall, unansweredEnd } from '../../src/ledger/announce.ts';
import { noRound } from '../../src/ledger/ledger.ts';
import { keptOf, outcomeOf } from '../../src/ledger/tool-outcome.ts';
import { requestApproval } from './approvals.ts';
import type { ExchangeContext } from './context.ts';
import { DROPPED, traitsOf } from './slots.ts';
import type { EventOf, Step } from './step.ts';

export function isLeadingReadOnly(context: ExchangeContext, { index, call }: EventOf<'llmCall.toolCall'>): boolean {
  const isLeading = index === (context.draft?.calls.length ?? 0);
  const { limit, brief } = context.ledger;
  return isLeading && traitsOf(context, call).early && limit === null && brief?.tools?.includes(call.name) !== false;
}

export function addEarlyCall(step: Step, { call }: EventOf<'llmCall.toolCall'>): void {
  const draft = step.context.draft ?? noRound();
  step.context.draft = { ...draft, calls: [...draft.calls, call], states: [...draft.states, 'open'] };
  step.announce(toolCall(call));
}

/** Drops the early calls of a reply that has ended, unless it was kept with those calls at its head. */
export function dropStrayCalls(step: Step): void {
  const { draft, ledger } = step.context;
  if (!draft || draft.calls.every(({ id }, index) => ledger.round.calls[index]?.id === id)) return;
  const { slots } = step;
  for (const [id, index] of slots.actors.entries()) {
    if (index < 0) continue;
    slots.actors = slots.actors.with(id, DROPPED);
    step.send({ to: id, event: { type: 'interrupt' } });
  }
  for (const [index, call] of draft.calls.entries())
    if (typeof draft.states[index] === 'string') step.announce(unansweredEnd(call, 'discarded'));
  slots.next = 0;
  slots.busy = [];
  step.context.draft = null;
}

/** Turns what the early calls did into facts of the tool turn. Listeners have heard of it already. */
export function adoptEarlyCalls(step: Step): void {
  const { draft } = step.context;
  if (!draft) return;
  step.context.draft = null;
  for (const [index, state] of draft.states.entries()) {
    if (state === 'started') step.commit({ type: 'tool_started', index }, []);
    if (typeof state !== 'object') continue;
    const data = draft.data?.find(([at]) => at === index)?.[1];
    step.commit({ type: 'tool_ended', index, ...keptOf({ outcome: outcomeOf(state), result: state, data }) }, []);
  }
  for (const approval of draft.approvals) requestApproval(step, approval);
}

import type { ExchangeTag } from '../../../machines/exchange.ts';
import { isHalting, isPending } from '../../ledger/ledger.ts';
import type { Replay } from '../log/replay.ts';

/** A call waits, and each that has started awaits its result, or is a sub-agent of which the same holds. */
export function onlyWaits({ ledger, subAgents }: Replay): boolean {
  const { calls, states, approvals, awaited } = ledger.round;
  const isWaiting = (index: number): boolean => {
    const subAgent = subAgents.get(calls[index]?.id as string);
    return subAgent ? onlyWaits(subAgent) : awaited.some((each) => each.index === index);
  };
  const hasRequests = awaited.length > 0 || approvals.some(isPending);
  return hasRequests && states.every((state, index) => state !== 'started' || isWaiting(index));
}

/** The tags of the owner's chart, as far as its log shows them. A request leaves no record until it has ended. */
export function tagsOf(state: Replay): ExchangeTag[] {
  const { calls, approvals, awaited } = state.ledger.round;
  if (isHalting(state.ledger)) return ['busy', 'stopping'];
  const tags: ExchangeTag[] = ['busy'];
  if (calls.length > 0 && !onlyWaits(state)) tags.push('runningTools');
  if (approvals.some(isPending)) tags.push('awaitingApproval');
  else if (awaited.length > 0) tags.push('awaitingResult');
  return tags;
}

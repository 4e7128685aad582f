import { quote } from '../quote.ts';
import type { Detour, Wait } from './moves.ts';
import type { Environment, Process } from './process.ts';
import type { Taken } from './schedule.ts';

/**
 * The events that the host can send to the workflow at a point. The workflow is asked only for an offer, and about a
 * governed call, so an event at any other point does what it would do at the next of those.
 */
export function hostEvents(
  { kind, moment }: Wait,
  process: Process,
  { workflow, coverage, trace, profile }: Environment,
  taken: readonly Taken[],
): Detour[] {
  if (!workflow) return [];
  const { ledger } = process;
  const governed = trace.openCalls().filter(({ owner, name }) => owner === undefined && workflow.governs(name));
  const isAhead = governed.length > (ledger.round.inFlight ? 1 : 0);
  // Events wait for a call in flight, so its last point will do for them.
  if (kind !== 'briefing' && (!isAhead || (ledger.round.inFlight && kind === 'call'))) return [];
  return coverage.events.flatMap((event, index): Detour[] => {
    const name = `event${index + 1}`;
    // Without `anyModel` nothing is skipped as seen, so an event that can come again would never end the search.
    const isSpent = !profile.model && taken.some((choice) => choice.name === name);
    if (isSpent || !workflow.couldTake(event, ledger)) return [];
    const words = `The host sends ${quote(event)}${moment ? ` ${moment}` : ''}.`;
    const make = (): void => void process.exchange.sendEvent(event);
    return [{ name, type: 'host', event: { type: 'workflow', event }, words, make }];
  });
}

import type { ExchangeContext } from '../../machines/exchange/context.ts';
import { resultIn } from '../../machines/exchange/lifecycle.ts';
import { roundOf } from '../../machines/exchange/slots.ts';
import { toolEndEvent, unansweredEnd } from '../ledger/announce.ts';
import type { EventBody } from '../ledger/events.ts';
import type { LlmCallRecord } from '../ledger/result.ts';
import { answeredOnStop } from '../ledger/tool-outcome.ts';

/** The ends of all that was open when a host stopped the actor, which runs no exit actions. */
export function abandonedEvents(
  context: ExchangeContext,
  turn: 'assistant' | 'tool' | undefined,
  call: LlmCallRecord | undefined,
): EventBody[] {
  const { calls, states } = roundOf(context);
  const events: EventBody[] = call ? [{ type: 'llm_call_end', ...call, discarded: true }] : [];
  for (const [index, each] of calls.entries()) {
    const state = states[index];
    if (typeof state !== 'string') continue;
    if (turn === 'assistant') events.push(unansweredEnd(each, 'discarded'));
    if (turn === 'tool') events.push(toolEndEvent(each, answeredOnStop(each, state)));
  }
  if (turn) events.push({ type: 'turn_end', actor: turn });
  return [...events, { type: 'exchange_end', result: resultIn(context) }];
}

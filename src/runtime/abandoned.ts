import type { AnyMachineSnapshot } from 'xstate';
import { type ExchangeContext, resultIn } from '../../machines/exchange/context.ts';
import { roundOf } from '../../machines/exchange/slots.ts';
import { llmCallEnd, toolEnd, unansweredEnd } from '../ledger/announce.ts';
import type { EventBody } from '../ledger/events.ts';
import type { ErrorInfo, ExchangeResult, LlmCallRecord } from '../ledger/result.ts';
import { answeredOnStop } from '../ledger/tool-outcome.ts';

/** The ends of all that was open when an Exchange's actor was stopped, or when its chart threw `error`. */
export function abandonedEvents(
  snapshot: AnyMachineSnapshot,
  call: LlmCallRecord | undefined,
  error: ErrorInfo | undefined,
): EventBody[] {
  if (snapshot.value === 'opening' && !error) return [];
  const context: ExchangeContext = snapshot.context;
  const turn = (['assistant', 'tool'] as const).find((actor) => snapshot.matches({ running: `${actor}Turn` }));
  const { calls, states } = roundOf(context);
  const events = call ? [llmCallEnd(call, true)] : [];
  for (const [index, each] of calls.entries()) {
    const state = states[index];
    if (typeof state !== 'string' || !turn) continue;
    events.push(turn === 'tool' ? toolEnd(each, answeredOnStop(each, state)) : unansweredEnd(each, 'discarded'));
  }
  if (turn) events.push({ type: 'turn_end', actor: turn });
  const result = { ...resultIn(context), ...(error && { stopReason: 'error', error }) } as ExchangeResult;
  return [...events, { type: 'exchange_end', result }];
}

import { type AwaitedResult, awaitedResult } from '../../src/ledger/ledger.ts';
import type { ResultVerdict } from '../../src/ledger/result.ts';
import type { ExchangeContext, ResultEvent } from './context.ts';
import { leavePlace } from './slots.ts';
import type { EventOf, Step } from './step.ts';

// A call whose result comes from outside. Its ToolExecution judges what is provided, since that takes the tool's schema.

/** The request that a call has made for itself, as opposed to those of a sub-agent that it runs. */
export function awaitedBy({ ledger }: ExchangeContext, index: number): AwaitedResult | undefined {
  return ledger.round.awaited.find((each) => each.index === index && !each.nested);
}

/** What was provided for a call, or for a sub-agent that it runs, before it had its ToolExecution. */
export function providedFor({ provided, ledger }: ExchangeContext, index: number): ResultEvent[] {
  if (provided.length === 0) return [];
  const ids = ledger.round.awaited.filter((each) => each.index === index).map(({ request }) => request.toolCallId);
  return provided.filter(({ toolCallId }) => ids.includes(toolCallId));
}

/**
 * Puts a request to the host. One that was made before a restart is put again, unless a result is at hand or its deadline
 * has passed. An overdue call keeps its place, so that the Exchange cannot suspend before the call has timed out.
 */
export function requestResult(step: Step, asked: AwaitedResult, isOverdue = false): void {
  const { ledger, provided } = step.context;
  const { request, nested, index } = awaitedResult(ledger, asked.request.toolCallId) ?? asked;
  if (!nested) {
    if (!isOverdue) leavePlace(step.slots, index);
    step.send({ to: step.slots.actors.indexOf(index), event: { type: 'wait', deadline: request.deadline } });
  }
  if (isOverdue || provided.some(({ toolCallId }) => toolCallId === request.toolCallId)) return;
  if (request === asked.request && !ledger.round.awaited.includes(asked))
    step.commit({ type: 'result_requested', ...asked });
  else if (!nested) step.announce({ type: 'result_request', ...request });
  step.send({ to: 'parent', event: { type: 'result_request', exchangeId: ledger.exchangeId, ...request } });
}

export function provideResult(step: Step, result: ResultEvent): void {
  const { context, slots } = step;
  const awaited = awaitedResult(context.ledger, result.toolCallId);
  if (!awaited) {
    turnDown(step, result);
    return;
  }
  context.provided = [...context.provided, result];
  // It waits for no place, even if it wakes a sub-agent, since its deadline would run on meanwhile.
  const to = slots.actors.indexOf(awaited.index);
  if (to >= 0) step.send({ to, event: { type: 'provide', result } });
}

/** A call's results are judged in the order in which they came, so a verdict is on the oldest. */
export function keepVerdict(
  step: Step,
  { toolCallId, verdict, problem }: Omit<EventOf<'result.judged'>, 'type'>,
): void {
  const { context } = step;
  if (!awaitedResult(context.ledger, toolCallId)) return;
  const results = context.provided.filter((each) => each.toolCallId === toolCallId);
  const judged = verdict === 'withdrawn' ? undefined : results.shift();
  const unwanted = verdict === 'invalid' ? [] : results;
  context.provided = context.provided.filter((each) => each !== judged && !unwanted.includes(each));
  step.commit({ type: 'result_judged', toolCallId, verdict, problem, id: judged?.id });
  for (const result of unwanted) turnDown(step, result);
}

/** A call that ends awaits nothing more, and neither does a sub-agent that it ran. */
export function closeRequests(step: Step, index: number, verdict: ResultVerdict): void {
  for (const { request } of step.context.ledger.round.awaited.filter((each) => each.index === index))
    keepVerdict(step, { toolCallId: request.toolCallId, verdict });
}

/** Records that a result was unwanted if it has an id, since its sender then waits for the verdict. */
function turnDown(step: Step, { toolCallId, id }: ResultEvent): void {
  if (id !== undefined) step.commit({ type: 'result_judged', toolCallId, verdict: 'unwanted', id });
}

import type { EventOf } from '../../machines/exchange/step.ts';
import { blocksOf, isToolUse, type ToolResult } from '../history/message.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { copied, frozenList } from '../to-host.ts';
import type { Progress } from './hooks.ts';
import type { HostCall } from './host-call.ts';
import type { LiveExchange } from './live-exchange.ts';

export function progressOf(exchange: LiveExchange): Omit<Progress, 'lastCalls'> {
  const { turns, toolRounds, toolCalls, usage, llmCalls } = exchange.chart.ledger;
  exchange.shownLlmCalls = frozenList(llmCalls, exchange.shownLlmCalls);
  return {
    turns,
    toolRounds,
    toolCalls,
    usage: { ...usage },
    llmCalls: exchange.shownLlmCalls,
    elapsedMs: exchange.elapsedMs,
  };
}

/** The Exchanges that a sub-agent works for, the nearest first. */
export function exchangesAbove(exchange: LiveExchange): LiveExchange[] {
  const parent = exchange.request.parent?.exchange;
  return parent ? [parent, ...exchangesAbove(parent)] : [];
}

/** Asks the Exchange's own `stopWhen`, and then those above it, since a budget bounds the whole tree. */
export async function checkProgress(exchange: LiveExchange, hostCall: HostCall): Promise<EventOf<'progressChecked'>> {
  const ask = async (whose: LiveExchange, lastCalls: Progress['lastCalls']): Promise<boolean> =>
    !hostCall.isOver &&
    Boolean(await whose.config.stopWhen?.({ ...progressOf(whose), lastCalls }, hostCall.options(whose.hostContext)));
  const above = exchangesAbove(exchange);
  let stop = above.some(({ chart }) => chart.ledger.round.isLast);
  stop ||= await ask(exchange, lastCallsOf(exchange.chart.ledger));
  for (const [level, each] of above.entries()) {
    if (stop) break;
    // A throw is the fault of the Exchange that the predicate belongs to, and no mere failure of its tool.
    stop = await ask(each, []).catch((error: unknown) => {
      if (!hostCall.isOver) each.send({ type: 'fault', error: each.faultOf('stopWhen', error) });
      return false;
    });
    if (stop && !hostCall.isOver)
      for (const spent of above.slice(0, level + 1)) spent.send({ type: 'subAgent.stopped' });
  }
  return { type: 'progressChecked', stop };
}

function lastCallsOf({ messages, lastData }: Ledger): Progress['lastCalls'] {
  const results = blocksOf(messages.at(-1)?.content) as ToolResult[];
  const data = new Map(lastData);
  const calls = blocksOf(messages.at(-2)?.content).filter(isToolUse);
  return copied(
    calls.map(({ id, name, input }, index) => ({
      toolCallId: id,
      name,
      input,
      isError: results[index]?.is_error === true,
      ...(data.has(index) && { data: data.get(index) }),
    })),
  );
}

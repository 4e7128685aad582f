import type { ExchangeEvent } from '../ledger/events.ts';

type Delta = Extract<ExchangeEvent, { text: string }>;

/** The same transcript from fewer events: each run of one call's deltas is joined, and only a tool's latest progress is kept. */
export function condense(events: readonly ExchangeEvent[]): ExchangeEvent[] {
  const kept: (ExchangeEvent | Delta[])[] = [];
  // Sub-agents stream side by side, so a run is ended only by another event of its own Exchange.
  const runs = new Map<string, Delta[]>();
  const progress = new Map<string, number>();
  for (const event of events) {
    const { exchangeId } = event;
    if ('text' in event) {
      const run = runs.get(exchangeId);
      if (run?.[0]?.type === event.type && callOf(run[0]) === callOf(event)) run.push(event);
      else {
        const next = [event];
        runs.set(exchangeId, next);
        kept.push(next);
      }
    } else if (event.type === 'tool_progress') {
      const key = exchangeId + event.toolCallId;
      progress.set(key, progress.get(key) ?? kept.length);
      kept[progress.get(key) as number] = event;
    } else {
      runs.delete(exchangeId);
      if (event.type === 'tool_end') progress.delete(exchangeId + event.toolCallId);
      kept.push(event);
    }
  }
  return kept.map((item) =>
    Array.isArray(item) ? { ...(item[0] as Delta), text: item.map(({ text }) => text).join('') } : item,
  );
}

function callOf(delta: Delta): string | undefined {
  return 'toolCallId' in delta ? delta.toolCallId : undefined;
}

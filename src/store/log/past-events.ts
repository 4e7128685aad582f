import { isToolUse } from '../../history/message.ts';
import { serverStepOf } from '../../history/server-tools.ts';
import { eventsOf, exchangeStart, toolCall } from '../../ledger/announce.ts';
import { resultOf } from '../../ledger/ending.ts';
import type { EventBody, ExchangeEvent } from '../../ledger/events.ts';
import { withFacts } from '../../ledger/fold.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Entry, LogRecord } from './record.ts';
import { type Replay, replay } from './replay.ts';

/** An event that a stored record stands for, with the time at which it was written. */
export interface PastEvent {
  time: number;
  event: ExchangeEvent;
}

/**
 * Replays a log as the events that its Exchanges emitted, with one delta for each block. Each `exchange_end` has its own
 * copy of the history so far, which a reader of a long log can do without: `results: false` leaves those events out.
 * `from` is what the records before these add up to.
 */
export function replayEvents(
  id: string,
  records: readonly LogRecord[],
  hear: (past: PastEvent) => void,
  { results = true, from }: { results?: boolean; from?: Replay } = {},
): Replay {
  function visit(entry: Entry, state: Replay, time: number, parentToolCallId?: string): void {
    if (entry.type === 'sub_agent') {
      visit(entry.entry, state.subAgent(entry.toolCallId), time, entry.toolCallId);
      return;
    }
    if (!results && (entry.type === 'exchange_ended' || entry.type === 'exchange_suspended')) return;
    const exchangeId = entry.type === 'exchange_started' ? entry.exchangeId : state.ledger.exchangeId;
    for (const body of storedEvents(entry, state.ledger, id)) {
      const isCallStart = body.type === 'llm_call_start' && entry.type === 'llm_call_ended';
      const event = { ...body, exchangeId, ...(parentToolCallId && { parentToolCallId }) };
      hear({ time: isCallStart ? time - entry.call.durationMs : time, event });
    }
  }
  return replay(id, records, (record, state) => visit(record, state, record.time), from);
}

/** A fact's own events, and around them those that a live Exchange emits without a fact. */
function storedEvents(entry: Exclude<Entry, { type: 'sub_agent' }>, ledger: Ledger, id: string): EventBody[] {
  switch (entry.type) {
    case 'prefix_set':
    case 'probe':
    case 'alive':
      return [];
    case 'exchange_started':
      return [exchangeStart({ ...entry, workflow: ledger.workflow }, false, id)];
    case 'exchange_resumed':
      return [exchangeStart(ledger, true, id)];
    case 'exchange_suspended':
    case 'exchange_ended': {
      const result = resultOf(withFacts(ledger, [entry]), undefined, id);
      return [
        { type: 'exchange_end', result: { ...result, messages: [...result.messages], llmCalls: [...result.llmCalls] } },
      ];
    }
    case 'llm_call_ended': {
      if (entry.call.exchangeId !== ledger.exchangeId) return [];
      const { llmCallId, model, purpose } = entry.call;
      const content = entry.reply?.content ?? [];
      const deltas = content.flatMap((block): EventBody[] => {
        if (block.type === 'text') return [{ type: 'text_delta', llmCallId, text: block.text }];
        const step = serverStepOf(block);
        if (step) return [{ ...step, llmCallId }];
        const text = block.type === 'thinking' && block.thinking;
        return text ? [{ type: 'thinking_delta', llmCallId, text }] : [];
      });
      const calls = content.filter(isToolUse).map(toolCall);
      return [{ type: 'llm_call_start', llmCallId, model, purpose }, ...deltas, ...eventsOf(entry, ledger), ...calls];
    }
    default:
      return eventsOf(entry, ledger);
  }
}

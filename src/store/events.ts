import { isToolUse, type ToolUse } from '../history/message.ts';
import { inputTurnEvents, mendEvent, toolCallEvent, toolEndEvent } from '../ledger/announce.ts';
import { apply } from '../ledger/apply.ts';
import type { EventBody, ExchangeEvent } from '../ledger/events.ts';
import { isDiscarded } from '../ledger/fact.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { resultOf } from '../ledger/summary.ts';
import type { Entry, LogRecord } from './record.ts';
import { type Replay, replay } from './replay.ts';

/** An event that a stored record stands for, with the time at which it was written. */
export interface PastEvent {
  time: number;
  event: ExchangeEvent;
}

/** Replays a log as the events that its Exchanges emitted, with one delta for each block. */
export function replayEvents(id: string, records: readonly LogRecord[], hear: (past: PastEvent) => void): Replay {
  function visit(entry: Entry, state: Replay, time: number, parentToolCallId?: string): void {
    if (entry.type === 'sub_agent') {
      visit(entry.entry, state.subAgent(entry.toolCallId), time, entry.toolCallId);
      return;
    }
    const exchangeId = entry.type === 'exchange_started' ? entry.exchangeId : state.ledger.exchangeId;
    for (const body of eventsOf(entry, state.ledger, id)) {
      const isCallStart = body.type === 'llm_call_start' && entry.type === 'llm_call_ended';
      const event = { ...body, exchangeId, ...(parentToolCallId && { parentToolCallId }) };
      hear({ time: isCallStart ? time - entry.call.durationMs : time, event });
    }
  }
  return replay(id, records, (record, state) => visit(record, state, record.time));
}

function eventsOf(entry: Entry, ledger: Ledger, conversationId: string): EventBody[] {
  const callAt = (index: number): ToolUse => ledger.round.calls[index] as ToolUse;
  switch (entry.type) {
    case 'exchange_started':
      return [{ type: 'exchange_start', kind: entry.kind, resumed: false, conversationId }];
    case 'exchange_resumed':
      return [{ type: 'exchange_start', kind: ledger.kind, resumed: true, conversationId }];
    case 'input_delivered':
      return ledger.inbox.slice(0, 1).flatMap(({ source, content }): EventBody[] => {
        const actor = source === 'prompt' && ledger.kind !== 'user' ? 'system' : 'user';
        return inputTurnEvents(ledger, actor, source, content);
      });
    case 'nudged':
      return inputTurnEvents(ledger, 'system', 'nudge', entry.text);
    case 'llm_call_ended':
      return entry.call.exchangeId === ledger.exchangeId ? llmCallEvents(entry) : [];
    case 'compaction_ended':
      return entry.summary.length > 0
        ? [{ type: 'compaction', llmCallId: ledger.llmCalls.at(-1)?.llmCallId ?? '', replaced: entry.replaced }]
        : [];
    case 'history_edited':
      return [mendEvent(entry)];
    case 'approval_requested':
      return entry.nested ? [] : [{ type: 'approval_request', ...entry.request }];
    case 'approval_decided': {
      const isOwn = ledger.round.approvals.some(
        ({ request, nested }) => !nested && request.toolCallId === entry.decision.toolCallId,
      );
      return isOwn ? [{ type: 'approval_resolved', ...entry.decision }] : [];
    }
    case 'tool_started': {
      const { id, name } = callAt(entry.index);
      return [{ type: 'tool_start', toolCallId: id, name }];
    }
    case 'tool_ended':
      return [toolEndEvent(callAt(entry.index), entry)];
    case 'exchange_suspended':
    case 'exchange_ended':
      return [{ type: 'exchange_end', result: resultOf(apply(ledger, entry), undefined, conversationId) }];
    default:
      return [];
  }
}

function llmCallEvents({ call, reply }: Extract<Entry, { type: 'llm_call_ended' }>): EventBody[] {
  const { llmCallId, model, purpose } = call;
  const content = reply?.content ?? [];
  const discarded = purpose === 'compaction' ? call.outcome !== 'completed' : isDiscarded(reply);
  return [
    { type: 'llm_call_start', llmCallId, model, purpose },
    ...content.flatMap((block): EventBody[] => {
      if (block.type === 'text') return [{ type: 'text_delta', llmCallId, text: block.text }];
      return block.type === 'thinking' && block.thinking
        ? [{ type: 'thinking_delta', llmCallId, text: block.thinking }]
        : [];
    }),
    { type: 'llm_call_end', ...call, discarded },
    ...content.filter(isToolUse).map(toolCallEvent),
  ];
}

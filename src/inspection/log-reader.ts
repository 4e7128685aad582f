import type { RequestBody } from '../api/request.ts';
import type { Block } from '../history/message.ts';
import type { ExchangeEvent } from '../ledger/events.ts';
import type { Brief } from '../ledger/fact.ts';
import { Connection } from '../store/connection/connection.ts';
import { TurnEvents } from '../store/follower/turn-events.ts';
import { Log } from '../store/log/log.ts';
import { type PastEvent, replayEvents } from '../store/log/past-events.ts';
import { type Entry, type LogRecord, readRecord } from '../store/log/record.ts';
import { Replay, replay } from '../store/log/replay.ts';
import type { Store } from '../store/store.ts';

/** One event of a log, with what the log implies of it. */
export interface PastStep extends PastEvent {
  /** The event, after the starts and ends of turns that it implies. */
  withTurns: ExchangeEvent[];
  /** Set at the start of a model call, and at a compaction, which has no `request`. */
  call?: { llmCallId: string; request?: Partial<RequestBody>; brief?: Brief | null; reply: Block[] };
}

/** Reads a conversation's log, in as many pieces as it comes in. */
export class LogReader {
  readonly #conversationId: string;
  readonly #state = new Replay();
  readonly #withTurns: ExchangeEvent[] = [];
  readonly #turns = new TurnEvents((event) => this.#withTurns.push(event));

  constructor(conversationId: string) {
    this.#conversationId = conversationId;
  }

  /** Takes records whose events are not wanted. */
  skip(records: readonly LogRecord[]): void {
    replay(this.#conversationId, records, undefined, this.#state);
  }

  read(records: readonly LogRecord[], onStep: (step: PastStep) => void): void {
    for (const record of records) {
      const hear = ({ event, time }: PastEvent): void => {
        this.#turns.add(event);
        const isCall = event.type === 'llm_call_start' || event.type === 'compaction';
        const call = isCall ? callIn(record, this.#state, event.llmCallId) : undefined;
        onStep({ event, time, withTurns: this.#withTurns.splice(0), call });
      };
      replayEvents(this.#conversationId, [record], hear, { from: this.#state });
    }
  }
}

/** `state` is the one before the entry, so its history is what the call was sent. */
function callIn(entry: Entry, state: Replay, llmCallId: string): PastStep['call'] {
  if (entry.type === 'sub_agent') return callIn(entry.entry, state.subAgent(entry.toolCallId), llmCallId);
  if (entry.type === 'compaction_ended') return { llmCallId, reply: entry.summary };
  if (entry.type !== 'llm_call_ended') return undefined;
  const { messages, brief } = state.ledger;
  const { briefing = [], content: reply = [] } = entry.reply ?? {};
  const request = { model: entry.call.model, ...state.prefix, messages: [...messages, ...briefing] };
  return { llmCallId, request, brief, reply };
}

/** A conversation's whole log. Throws if the store has none. */
export async function loadLog(store: Store, conversationId: string): Promise<readonly LogRecord[]> {
  return (await Log.load(new Connection(store, conversationId))).mustExist().records;
}

/** The records from a position on. A failed read is not repeated, since the caller polls. */
export async function recordsFrom(store: Store, conversationId: string, position: number): Promise<LogRecord[]> {
  const stored = await store.load(conversationId, position);
  return stored.map((record, offset) => readRecord(conversationId, record, position + offset));
}

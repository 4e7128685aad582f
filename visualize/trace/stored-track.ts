import type { Block } from '../../src/history/message.ts';
import type { ExchangeEvent } from '../../src/ledger/events.ts';
import { TurnEvents } from '../../src/store/follower/turn-events.ts';
import { replayEvents } from '../../src/store/log/past-events.ts';
import type { LogRecord, Entry as StoredEntry } from '../../src/store/log/record.ts';
import { Replay, replay } from '../../src/store/log/replay.ts';
import type { ChartState } from '../chart/graph.ts';
import { ImpliedStates } from './implied-states.ts';
import type { IndexedChart } from './recorder.ts';
import { redacted } from './redact.ts';
import type { TrackWriter } from './track-writer.ts';

/** Writes a log as a track: its events, and what they imply of the turns, the requests and the chart's states. */
export class StoredTrack {
  readonly #conversationId: string;
  readonly #writer: TrackWriter;
  readonly #chart: IndexedChart;
  readonly #state = new Replay();
  readonly #states = new ImpliedStates();
  readonly #turns = new TurnEvents((event) => this.#tell(event));
  /** By Exchange, and by the id of each tool call that one made. */
  readonly #actors = new Map<string | undefined, number>();
  readonly #callers = new Map<string | undefined, number | undefined>();
  #time = 0;
  #timeBefore = 0;

  constructor(conversationId: string, writer: TrackWriter, chart: IndexedChart) {
    this.#conversationId = conversationId;
    this.#writer = writer;
    this.#chart = chart;
  }

  /** Takes records that come first, and are not to be shown. */
  skip(records: readonly LogRecord[]): void {
    replay(this.#conversationId, records, undefined, this.#state);
  }

  /** Takes the records that come next. */
  add(records: readonly LogRecord[]): void {
    for (const record of records) {
      const hear = ({ event, time }: { event: ExchangeEvent; time: number }): void => {
        this.#step(event, time);
        this.#turns.add(event);
        if (event.type === 'llm_call_start' || event.type === 'compaction')
          this.#describeCall(record, this.#state, event);
      };
      replayEvents(this.#conversationId, [record], hear, { from: this.#state });
    }
  }

  #step(event: ExchangeEvent, time: number): void {
    const { type, exchangeId, parentToolCallId } = event;
    this.#timeBefore = this.#time;
    this.#time = Math.max(this.#time, time);
    if (type === 'exchange_start') {
      const actor = { name: 'exchange', parent: this.#callers.get(parentToolCallId), chart: this.#chart.index };
      this.#actors.set(exchangeId, this.#writer.actor(actor, this.#time));
    }
    if (type === 'tool_call') this.#callers.set(event.toolCallId, this.#actors.get(exchangeId));
    const key = this.#states.after(event);
    if (key) this.#enter(event, key);
  }

  /** A turn has no record, so it ends with the last thing that happened in it. */
  #tell(event: ExchangeEvent): void {
    const isImpliedEnd = event.type === 'turn_end' && (event.actor === 'assistant' || event.actor === 'tool');
    this.#writer.event(event, isImpliedEnd ? this.#timeBefore : this.#time);
  }

  /** `state` is the one before the entry, so its history is what the call was sent. */
  #describeCall(entry: StoredEntry, state: Replay, call: { exchangeId: string; llmCallId: string }): void {
    const { exchangeId, llmCallId } = call;
    const reply = (blocks: Block[]): void =>
      this.#writer.write({ type: 'reply', llmCallId, blocks: redacted(blocks) }, this.#time);
    if (entry.type === 'sub_agent') this.#describeCall(entry.entry, state.subAgent(entry.toolCallId), call);
    if (entry.type === 'compaction_ended') reply(entry.summary);
    if (entry.type !== 'llm_call_ended') return;
    const { messages, brief } = state.ledger;
    const request = {
      model: entry.call.model,
      ...state.prefix,
      messages: [...messages, ...(entry.reply?.briefing ?? [])],
    };
    this.#writer.request({ exchangeId, llmCallId, request, brief }, this.#time);
    reply(entry.reply?.content ?? []);
  }

  #enter({ exchangeId, type }: ExchangeEvent, key: string): void {
    const { states, transitions } = this.#chart.graph;
    const state = states.find((each) => each.key === key) as ChartState;
    const active: number[] = [];
    for (let id: string | undefined = state.id; id; id = states[active[0] as number]?.parent)
      active.unshift(states.findIndex((each) => each.id === id));
    // A parent's first child is also entered with its parent, by none of the transitions that name it.
    const isInitial = states.some(({ initial }) => initial === state.id);
    const ways = transitions.flatMap(({ targets }, index) => (targets.includes(state.id) ? [index] : []));
    this.#writer.write(
      {
        type: 'step',
        actor: this.#actors.get(exchangeId) ?? 0,
        event: type,
        active,
        taken: ways.length === 1 && !isInitial ? ways : [],
        changes: [],
        subject: type === 'exchange_start' ? exchangeId : undefined,
        status: state.type === 'final' ? 'done' : undefined,
      },
      this.#time,
    );
  }
}

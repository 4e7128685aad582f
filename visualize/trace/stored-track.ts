import type { ExchangeEvent } from '../../src/index.ts';
import { LogReader, type LogRecord, type PastStep } from '../../src/inspection/index.ts';
import type { ChartState } from '../chart/graph.ts';
import { ImpliedStates } from './implied-states.ts';
import type { IndexedChart } from './recorder.ts';
import { redacted } from './redact.ts';
import type { TrackWriter } from './track-writer.ts';

/** Writes a log as a track: its events, and what they imply of the turns, the requests and the chart's states. */
export class StoredTrack {
  readonly #reader: LogReader;
  readonly #writer: TrackWriter;
  readonly #chart: IndexedChart;
  readonly #states = new ImpliedStates();
  /** By Exchange, and by the id of each tool call that one made. */
  readonly #actors = new Map<string | undefined, number>();
  readonly #callers = new Map<string | undefined, number | undefined>();
  #time = 0;

  constructor(conversationId: string, writer: TrackWriter, chart: IndexedChart) {
    this.#reader = new LogReader(conversationId);
    this.#writer = writer;
    this.#chart = chart;
  }

  /** Takes records that come first, and are not to be shown. */
  skip(records: readonly LogRecord[]): void {
    this.#reader.skip(records);
  }

  /** Takes the records that come next. */
  add(records: readonly LogRecord[]): void {
    this.#reader.read(records, (step) => this.#write(step));
  }

  #write({ event, time, withTurns, call }: PastStep): void {
    const timeBefore = this.#time;
    this.#time = Math.max(timeBefore, time);
    this.#step(event);
    for (const each of withTurns) {
      // A turn has no record, so it ends with the last thing that happened in it.
      const isImpliedEnd = each.type === 'turn_end' && (each.actor === 'assistant' || each.actor === 'tool');
      this.#writer.event(each, isImpliedEnd ? timeBefore : this.#time);
    }
    if (!call) return;
    const { llmCallId, request, brief, reply } = call;
    if (request) this.#writer.request({ exchangeId: event.exchangeId, llmCallId, request, brief }, this.#time);
    this.#writer.write({ type: 'reply', llmCallId, blocks: redacted(reply) }, this.#time);
  }

  #step(event: ExchangeEvent): void {
    const { type, exchangeId, parentToolCallId } = event;
    if (type === 'exchange_start') {
      const actor = { name: 'exchange', parent: this.#callers.get(parentToolCallId), chart: this.#chart.index };
      this.#actors.set(exchangeId, this.#writer.actor(actor, this.#time));
    }
    if (type === 'tool_call') this.#callers.set(event.toolCallId, this.#actors.get(exchangeId));
    const key = this.#states.after(event);
    if (key) this.#enter(event, key);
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

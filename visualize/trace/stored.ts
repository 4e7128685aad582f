import type { Block } from '../../src/history/message.ts';
import type { ExchangeEvent } from '../../src/ledger/events.ts';
import type { StopReason } from '../../src/ledger/result.ts';
import { Connection } from '../../src/store/connection.ts';
import { replayEvents } from '../../src/store/events.ts';
import { Log } from '../../src/store/log.ts';
import type { LogRecord, Entry as StoredEntry } from '../../src/store/record.ts';
import { type Replay, replay } from '../../src/store/replay.ts';
import type { Store } from '../../src/store/store.ts';
import { type ChartGraph, type ChartState, toGraph } from '../chart/graph.ts';
import { redacted } from './redact.ts';
import { type Entry, type Trace, traceWith } from './trace.ts';
import { TrackWriter } from './track-writer.ts';

const FINAL_STATES: Partial<Record<StopReason, string>> = {
  end_turn: 'answered',
  aborted: 'aborted',
  suspended: 'suspended',
  error: 'failed',
};

/**
 * The trace of a stored conversation. A store keeps facts and no snapshots, so this trace has the Exchange's chart
 * alone, without context, and a transition is lit only where no other leads to the same state.
 */
export async function traceOf(store: Store, conversationId: string): Promise<Trace> {
  const { records } = (await Log.load(new Connection(store, conversationId))).mustExist();
  const track = new StoredTrack(callsIn(conversationId, records));
  replayEvents(conversationId, records, ({ event, time }) => track.add(event, time));
  return traceWith([track.graph], [track.entries]);
}

/** What the events so far say of one Exchange. */
interface Progress {
  actor: number;
  turn?: 'assistant' | 'tool';
  /** The ids of the calls that run, and of those that await approval. */
  running: Set<string>;
  waiting: Set<string>;
}

type Calls = Map<string, { request: object; blocks: Block[] }>;

/** What each LlmCall was sent and gave back, as far as the records say. */
function callsIn(conversationId: string, records: readonly LogRecord[]): Calls {
  const calls: Calls = new Map();
  function visit(entry: StoredEntry, state: Replay): void {
    const { ledger, prefix } = state;
    if (entry.type === 'sub_agent') visit(entry.entry, state.subAgent(entry.toolCallId));
    if (entry.type === 'compaction_ended')
      calls.get(ledger.llmCalls.at(-1)?.llmCallId ?? '')?.blocks.push(...entry.summary);
    if (entry.type !== 'llm_call_ended' || entry.call.exchangeId !== ledger.exchangeId) return;
    const request = { model: entry.call.model, ...prefix, messages: [...ledger.messages] };
    calls.set(entry.call.llmCallId, { request, blocks: [...(entry.reply?.content ?? [])] });
  }
  replay(conversationId, records, visit);
  return calls;
}

/** Notes what has become of a call, and gives the state of the tool turn. */
function toolStateAfter(
  { type, toolCallId }: { type: string; toolCallId: string },
  { running, waiting }: Progress,
): string {
  running.delete(toolCallId);
  waiting.delete(toolCallId);
  if (type === 'tool_start') running.add(toolCallId);
  if (type === 'approval_request') waiting.add(toolCallId);
  if (waiting.size === 0) return 'executing';
  return running.size > 0 ? 'partlyWaiting' : 'awaitingApproval';
}

/** Adds to a log's events what they imply: the assistant and tool turns, and the states that the chart went through. */
class StoredTrack {
  readonly graph: ChartGraph = toGraph('exchange');
  readonly entries: Entry[] = [];
  readonly #writer = new TrackWriter((entry) => this.entries.push(entry));
  readonly #calls: Calls;
  readonly #exchanges = new Map<string, Progress>();
  /** The actor of the Exchange that made each tool call. */
  readonly #callers = new Map<string | undefined, number>();
  #actors = 0;
  #time = 0;

  constructor(calls: Calls) {
    this.#calls = calls;
  }

  add(event: ExchangeEvent, time: number): void {
    this.#time = Math.max(this.#time, time);
    switch (event.type) {
      case 'exchange_start': {
        const parent = this.#callers.get(event.parentToolCallId);
        const waiting = this.#exchanges.get(event.exchangeId)?.waiting ?? new Set();
        this.#exchanges.set(event.exchangeId, { actor: this.#actors++, running: new Set(), waiting });
        this.#writer.write({ type: 'actor', name: 'exchange', parent, chart: 0 }, this.#time);
        this.#enter(event, 'opening');
        break;
      }
      case 'turn_start':
        this.#turn(event, undefined);
        this.#enter(event, `${event.actor}Turn`);
        break;
      case 'llm_call_start':
        this.#turn(event, 'assistant');
        this.#enter(event, event.purpose === 'compaction' ? 'compacting' : 'calling');
        break;
      case 'retry':
        this.#turn(event, 'assistant');
        this.#enter(event, 'backoff');
        break;
      case 'tool_call':
        this.#callers.set(event.toolCallId, this.#exchanges.get(event.exchangeId)?.actor ?? 0);
        this.#turn(event, 'tool');
        this.#enter(event, 'executing');
        break;
      case 'tool_start':
      case 'tool_end':
      case 'approval_request':
      case 'approval_resolved':
        this.#turn(event, 'tool');
        this.#enter(event, toolStateAfter(event, this.#exchanges.get(event.exchangeId) as Progress));
        break;
      case 'exchange_end':
        this.#turn(event, undefined);
        this.#enter(event, FINAL_STATES[event.result.stopReason] ?? 'stopped');
        break;
      default:
    }
    this.#writer.event(event, this.#time);
    if (event.type === 'llm_call_start') this.#describeCall(event.exchangeId, event.llmCallId);
  }

  #describeCall(exchangeId: string, llmCallId: string): void {
    const { request = {}, blocks = [] } = this.#calls.get(llmCallId) ?? {};
    this.#writer.request(exchangeId, llmCallId, request, this.#time);
    this.#writer.write({ type: 'reply', llmCallId, blocks: redacted(blocks) }, this.#time);
  }

  #turn({ exchangeId, parentToolCallId }: ExchangeEvent, actor: 'assistant' | 'tool' | undefined): void {
    const exchange = this.#exchanges.get(exchangeId);
    if (!exchange || exchange.turn === actor) return;
    const place = { exchangeId, parentToolCallId };
    const endedAt = this.entries.at(-1)?.time ?? this.#time;
    if (exchange.turn) this.#writer.event({ type: 'turn_end', actor: exchange.turn, ...place }, endedAt);
    if (actor) this.#writer.event({ type: 'turn_start', actor, ...place }, this.#time);
    exchange.turn = actor;
  }

  #enter({ exchangeId, type }: ExchangeEvent, key: string): void {
    const { states, transitions } = this.graph;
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
        actor: this.#exchanges.get(exchangeId)?.actor ?? 0,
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

import type { AnyActorRef } from 'xstate';
import type { ExchangeEvent } from '../ledger/events.ts';
import { condense } from './condense.ts';
import type { TranscriptEntry } from './transcript.ts';

/** Few enough that the events die young, which costs the garbage collector nothing. */
const BATCH = 256;

/** What one live Exchange has shown so far, so that a view which comes late misses nothing. */
export class Recording {
  /** What came before the first event. */
  readonly past: () => TranscriptEntry[];
  /** It may still be on its way to listeners. */
  latest: ExchangeEvent | undefined;
  readonly events: ExchangeEvent[] = [];
  #condensed = 0;

  constructor(past: () => TranscriptEntry[]) {
    this.past = past;
  }

  add(event: ExchangeEvent): void {
    const { events } = this;
    this.latest = event;
    if (event.type === 'tool_input_delta' || event.type === 'turn_end') return;
    // Like a store, this holds no more of a result than the history does.
    events.push(event.type === 'tool_end' && event.truncated ? { ...event, content: event.truncated } : event);
    if (events.length - this.#condensed === BATCH) this.#condensed = events.push(...condense(events.splice(-BATCH)));
  }
}

/** By the actor of an Exchange that is no sub-agent. */
export const recordings = new WeakMap<AnyActorRef, Recording>();

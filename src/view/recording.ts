import type { ExchangeEvent } from '../ledger/events.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { condense } from './condense.ts';
import { ledgerEntries } from './ledger-entries.ts';
import type { TranscriptEntry } from './transcript.ts';

type Delta = Extract<ExchangeEvent, { type: 'text_delta' | 'thinking_delta' }>;

/** Deltas are joined in batches this small so that the single strings are freed by a cheap, young-generation collection. */
const BATCH = 256;

/** What one live Exchange has shown so far, so that a view which comes late misses nothing. */
export class Recording {
  /** The last event, which listeners may not all have heard yet. */
  latest: ExchangeEvent | undefined;
  readonly #past: Ledger | (() => TranscriptEntry[]) | undefined;
  readonly #events: ExchangeEvent[] = [];
  #condensed = 0;
  /** The first delta of the current run, and the text of all of them. */
  #run: Delta | undefined;
  #texts: string[] = [];

  /** `past` is what came before the first event. */
  constructor(past: Ledger | (() => TranscriptEntry[])) {
    if (typeof past === 'function' || past.messages.length > 0) this.#past = past;
  }

  past(): TranscriptEntry[] {
    return typeof this.#past === 'object' ? ledgerEntries(this.#past) : (this.#past?.() ?? []);
  }

  events(): readonly ExchangeEvent[] {
    this.#endRun();
    return this.#events;
  }

  add(event: ExchangeEvent): void {
    this.latest = event;
    if (event.type === 'text_delta' || event.type === 'thinking_delta') {
      const run = this.#run;
      if (run?.llmCallId !== event.llmCallId || run.type !== event.type || this.#texts.length === BATCH) {
        this.#endRun();
        this.#run = event;
      }
      this.#texts.push(event.text);
    } else if (isShown(event)) {
      this.#endRun();
      // Like a store, this holds no more of a result than the history does.
      this.#keep(event.type === 'tool_end' && event.truncated ? { ...event, content: event.truncated } : event);
    }
  }

  #endRun(): void {
    if (!this.#run) return;
    this.#keep({ ...this.#run, text: this.#texts.join('') });
    this.#run = undefined;
    this.#texts = [];
  }

  #keep(event: ExchangeEvent): void {
    const events = this.#events;
    if (events.push(event) - this.#condensed === BATCH)
      this.#condensed = events.push(...condense(events.splice(-BATCH)));
  }
}

/** Of the turns, a view shows only those that carry input. */
function isShown(event: ExchangeEvent): boolean {
  return (
    event.type !== 'tool_input_delta' &&
    event.type !== 'turn_end' &&
    (event.type !== 'turn_start' || 'content' in event)
  );
}

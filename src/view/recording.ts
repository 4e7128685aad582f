import type { AnyActorRef } from 'xstate';
import type { ExchangeEvent } from '../ledger/events.ts';
import type { TranscriptEntry } from './transcript.ts';

/** What one live Exchange has shown so far, so that a view which comes late misses nothing. */
export class Recording {
  /** What came before the first event. */
  readonly past: () => TranscriptEntry[];
  /** It may still be on its way to listeners. */
  latest: ExchangeEvent | undefined;
  readonly #events: ExchangeEvent[] = [];
  /** Where each running call's progress is in the events. Only its latest is kept. */
  #progress: Map<string, number> | undefined;

  constructor(past: () => TranscriptEntry[]) {
    this.past = past;
  }

  get events(): readonly ExchangeEvent[] {
    return this.#events;
  }

  add(event: ExchangeEvent): void {
    this.latest = event;
    const events = this.#events;
    if (event.type === 'text_delta' || event.type === 'thinking_delta') {
      const last = events.at(-1);
      if (last?.type === event.type && last.llmCallId === event.llmCallId) last.text += event.text;
      else events.push({ ...event });
    } else if (event.type === 'tool_progress') {
      const key = `${event.exchangeId} ${event.toolCallId}`;
      this.#progress ??= new Map();
      const at = this.#progress.get(key) ?? events.length;
      this.#progress.set(key, at);
      events[at] = event;
    } else if (event.type === 'tool_end') {
      this.#progress?.delete(`${event.exchangeId} ${event.toolCallId}`);
      // Like a store, this holds no more of a result than the history does.
      events.push(event.truncated === undefined ? event : { ...event, content: event.truncated });
    } else if (event.type !== 'tool_input_delta') {
      events.push(event);
    }
  }
}

/** By the actor of an Exchange that is no sub-agent. */
export const recordings = new WeakMap<AnyActorRef, Recording>();

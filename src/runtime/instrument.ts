import type { ExchangeEvent } from '../ledger/events.ts';
import type { PendingEffect } from './intercept.ts';

/** Follows one Exchange from the inside, for a tracer or a logger. */
export interface Instrument {
  /** Hears the Exchange's own events as they happen, before they are stored. A sub-agent has its own instrument. */
  onEvent(event: ExchangeEvent): void;
  /** The place to enter an async context. It must call `run` once, at once, and return its value. */
  around<T>(effect: PendingEffect, run: () => T): T;
}

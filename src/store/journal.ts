import type { ErrorInfo } from '../ledger/result.ts';
import type { ConversationError } from './errors.ts';
import { type Entry, statusAfter, toRecords } from './record.ts';
import { isConflict, loadRecords, type Replay, storeError } from './replay.ts';
import type { Store } from './store.ts';

/** How often a running Exchange asks the store whether another process has written to its conversation. */
export const POLL_MS = 500;

/** Where a stored Exchange's facts go. */
export interface Journal {
  write(entries: readonly Entry[]): void;
  /** Calls back, in order, once all that was written before is durable or has failed. */
  whenDurable(callback: () => void): void;
  /** Why nothing more can be written. `stopped` means that another process ended the Exchange. */
  readonly failure: { error: ErrorInfo; cause: ConversationError } | 'stopped' | undefined;
  /** Starts watching for a failure or another writer. Returns the way to stop. */
  attend(onFailure: () => void): () => void;
  /** What the log held when it was opened. */
  readonly past: Replay;
  /** The journal of the sub-agent that a call runs. */
  nested(toolCallId: string): Journal;
}

/** Appends in order, one write at a time, each with all that has queued meanwhile. */
export class StoreJournal implements Journal {
  failure: Journal['failure'];
  readonly past: Replay;
  readonly #store: Store;
  readonly #id: string;
  readonly #origin: string;
  #length: number;
  #queued: Entry[] = [];
  #callbacks: (() => void)[] = [];
  #isWriting = false;
  #isPolling = false;
  #isClosed = false;
  #onFailure: (() => void) | undefined;

  constructor(store: Store, id: string, origin: string, length: number, past: Replay) {
    this.#store = store;
    this.#id = id;
    this.#origin = origin;
    this.#length = length;
    this.past = past;
  }

  write(entries: readonly Entry[]): void {
    for (const entry of entries) {
      if (this.#isClosed || this.failure) break;
      this.#isClosed = statusAfter(entry) !== 'running';
      this.#queued.push(entry);
    }
    if (this.#isWriting || this.#queued.length === 0) return;
    this.#isWriting = true;
    queueMicrotask(() => this.#flush());
  }

  whenDurable(callback: () => void): void {
    if (this.#isWriting) this.#callbacks.push(callback);
    else callback();
  }

  attend(onFailure: () => void): () => void {
    const timer = setInterval(() => this.#poll(), POLL_MS);
    timer.unref?.();
    this.#onFailure = onFailure;
    return () => {
      this.#isClosed = true;
      this.#onFailure = undefined;
      clearInterval(timer);
    };
  }

  nested(toolCallId: string): Journal {
    return nestedJournal(this, toolCallId);
  }

  async #flush(): Promise<void> {
    while (this.#queued.length + this.#callbacks.length > 0) {
      const entries = this.#queued.splice(0);
      const callbacks = this.#callbacks.splice(0);
      if (entries.length > 0 && !this.failure) await this.#append(entries);
      for (const callback of callbacks) callback();
    }
    this.#isWriting = false;
  }

  async #append(entries: Entry[]): Promise<void> {
    try {
      await this.#store.append(this.#id, this.#length, toRecords(entries, this.#length), this.#origin);
      this.#length += entries.length;
    } catch (error) {
      const foreign = isConflict(error)
        ? await loadRecords(this.#store, this.#id).then(
            (all) => all.slice(this.#length),
            () => [],
          )
        : [];
      if (foreign.length > 0 && foreign.every(({ type }) => type === 'probe')) {
        this.#length += foreign.length;
        return this.#append(entries);
      }
      const cause = storeError(this.#id, 'write', error);
      const next = foreign.findIndex(({ type }) => type === 'exchange_started');
      const isStopped = foreign.slice(0, next < 0 ? undefined : next).some(({ type }) => type === 'abort_requested');
      this.failure = isStopped ? 'stopped' : { error: { code: cause.code, message: cause.message }, cause };
      this.#onFailure?.();
    }
  }

  /** A conflict is followed up with a real write, which answers a probe or finds out who took over. */
  async #poll(): Promise<void> {
    if (this.#isWriting || this.#isPolling || this.#isClosed || this.failure) return;
    const length = this.#length;
    this.#isPolling = true;
    try {
      await this.#store.append(this.#id, length, [], this.#origin);
    } catch (error) {
      if (isConflict(error) && length === this.#length && !this.#isWriting) this.write([{ type: 'alive' }]);
    }
    this.#isPolling = false;
  }
}

/** A sub-agent writes inside its parent's log, so the two are saved, fenced and forked as one. */
function nestedJournal(parent: Journal, toolCallId: string): Journal {
  const past = parent.past.subAgent(toolCallId);
  parent.past.subAgents.delete(toolCallId);
  return {
    write: (entries) => parent.write(entries.map((entry) => ({ type: 'sub_agent', toolCallId, entry }))),
    whenDurable: (callback) => parent.whenDurable(callback),
    attend: () => () => {},
    get failure() {
      return parent.failure;
    },
    past,
    nested(id) {
      return nestedJournal(this, id);
    },
  };
}

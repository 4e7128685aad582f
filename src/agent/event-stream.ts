import type { ExchangeEvent } from '../ledger/events.ts';
import { condense } from '../view/condense.ts';

/** Each time a reader falls this much further behind, its backlog is condensed. */
const BACKLOG = 1024;

/** The events of one Exchange for one `for await`. Leaving the loop ends the stream, not the Exchange. */
export class EventStream implements AsyncIterableIterator<ExchangeEvent> {
  readonly #unwatch: () => void;
  /** The backlog is `reading`, which is reversed, then `condensed`, then `fresh`. */
  #reading: ExchangeEvent[] = [];
  #condensed: ExchangeEvent[] = [];
  #fresh: ExchangeEvent[] = [];
  readonly #readers: ((result: IteratorResult<ExchangeEvent>) => void)[] = [];
  #isOver = false;

  /** `watch` calls back with each event, and says which is the last. */
  constructor(watch: (push: (event: ExchangeEvent, isLast: boolean) => void) => () => void) {
    this.#unwatch = watch((event, isLast) => {
      if (this.#isOver) return;
      const reader = this.#readers.shift();
      if (reader) reader({ done: false, value: event });
      else if (this.#fresh.push(event) === BACKLOG) this.#condensed.push(...condense(this.#fresh.splice(0)));
      if (isLast) this.#close();
    });
  }

  next(): Promise<IteratorResult<ExchangeEvent>> {
    if (this.#reading.length === 0 && this.#condensed.length + this.#fresh.length > 0) {
      this.#reading = this.#condensed.concat(this.#fresh).reverse();
      this.#condensed = [];
      this.#fresh = [];
    }
    const value = this.#reading.pop();
    if (value) return Promise.resolve({ done: false, value });
    return this.#isOver ? this.return() : new Promise((resolve) => this.#readers.push(resolve));
  }

  return(): Promise<IteratorResult<ExchangeEvent>> {
    this.#close();
    this.#reading.length = this.#condensed.length = this.#fresh.length = 0;
    this.#unwatch();
    return Promise.resolve({ done: true, value: undefined });
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  #close(): void {
    this.#isOver = true;
    for (const reader of this.#readers.splice(0)) reader({ done: true, value: undefined });
  }
}

import type { ExchangeEvent } from '../ledger/events.ts';

/** A reader this far behind gets deltas joined and only the latest progress, so it holds no more than the history. */
const BACKLOG = 1024;

/** The events of one Exchange for one `for await`. Leaving the loop ends the stream, not the Exchange. */
export class EventStream implements AsyncIterableIterator<ExchangeEvent> {
  readonly #unwatch: () => void;
  #queue: ExchangeEvent[] = [];
  #head = 0;
  /** Where the latest mergeable event of each LlmCall and tool call is in the queue. */
  readonly #latest = new Map<string, number>();
  #readers: ((result: IteratorResult<ExchangeEvent>) => void)[] = [];
  #isOver = false;

  /** `watch` calls back with each event, and says which is the last. */
  constructor(watch: (push: (event: ExchangeEvent, isLast: boolean) => void) => () => void) {
    this.#unwatch = watch((event, isLast) => {
      if (this.#isOver) return;
      const reader = this.#readers.shift();
      if (reader) reader({ done: false, value: event });
      else if (this.#queue.length - this.#head < BACKLOG || !this.#merge(event)) this.#queue.push(event);
      if (isLast) this.#close();
    });
  }

  next(): Promise<IteratorResult<ExchangeEvent>> {
    const value = this.#queue[this.#head];
    if (!value) return this.#isOver ? this.return() : new Promise((resolve) => this.#readers.push(resolve));
    if (++this.#head * 2 >= this.#queue.length && this.#head >= Math.min(BACKLOG, this.#queue.length)) {
      this.#queue = this.#queue.slice(this.#head);
      this.#head = 0;
      this.#latest.clear();
    }
    return Promise.resolve({ done: false, value });
  }

  return(): Promise<IteratorResult<ExchangeEvent>> {
    this.#close();
    this.#queue = [];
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

  #merge(event: ExchangeEvent): boolean {
    const key =
      'text' in event
        ? event.llmCallId
        : event.type === 'tool_progress'
          ? event.exchangeId + event.toolCallId
          : undefined;
    if (key === undefined) return false;
    const at = this.#latest.get(key) ?? -1;
    const last = at >= this.#head ? this.#queue[at] : undefined;
    if (
      last?.type !== event.type ||
      ('toolCallId' in last && 'toolCallId' in event && last.toolCallId !== event.toolCallId)
    ) {
      this.#latest.set(key, this.#queue.length);
      return false;
    }
    this.#queue[at] = 'text' in last && 'text' in event ? { ...last, text: last.text + event.text } : event;
    return true;
  }
}

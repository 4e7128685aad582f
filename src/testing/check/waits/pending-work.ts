import type { Wait } from '../moves.ts';

/** What a process is doing: the things that wait for a move, and those that end by themselves. */
export class PendingWork {
  /** What ends by itself, in plain words. */
  readonly busy = new Map<unknown, string>();
  /** Described only when asked for, since an effect reaches us before the events that say whose it is. */
  readonly #waiting = new Map<string, () => Wait>();

  get waits(): Wait[] {
    return [...this.#waiting.values()].map((wait) => wait());
  }

  /** Waits for a move, which calls `go`. */
  hold<Value = void>(id: string, describe: (go: (value: Value) => void) => Omit<Wait, 'id'>): Promise<Value> {
    return new Promise((resolve) => {
      const go = (value: Value): void => {
        this.#waiting.delete(id);
        resolve(value);
      };
      this.#waiting.set(id, () => ({ id, ...describe(go) }));
    });
  }

  /** The call with this id has ended. */
  drop(id: string): void {
    this.#waiting.delete(id);
    this.busy.delete(id);
  }

  /** Notes that something is at work, until it is done. */
  async track<Value>(what: string, work: () => Value | Promise<Value>): Promise<Value> {
    this.busy.set(work, what);
    try {
      return await work();
    } finally {
      this.busy.delete(work);
    }
  }
}

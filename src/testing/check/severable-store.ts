import { memoryStore } from '../../store/memory.ts';
import type { Store } from '../../store/store.ts';

type Method = (...args: unknown[]) => Promise<unknown>;

/** One process's connection to a store that outlives it. */
export class SeverableStore {
  readonly store: Store;
  #target: Store | Promise<Store>;
  #reconnect: ((store: Store) => void) | undefined;

  constructor(shared: Store) {
    this.#target = shared;
    const methods = (Object.keys(shared) as (keyof Store)[]).map((name) => [
      name,
      async (...args: unknown[]) => ((await this.#target)[name] as Method)(...args),
    ]);
    this.store = Object.fromEntries(methods);
  }

  /** From now on no call arrives and none is answered, so a crashed process learns nothing either. */
  sever(): void {
    this.#target = new Promise((resolve) => {
      this.#reconnect = resolve;
    });
  }

  /** Answers the calls that hang as if the conversation had been deleted, which ends their retries. */
  dispose(): void {
    this.#reconnect?.(memoryStore());
  }
}

import type { Store } from '../../store/store.ts';
import { INBOX_RULES } from './inbox.ts';
import { LEASE_RULES } from './lease.ts';
import { LOG_RULES } from './log.ts';
import { PAGE_RULES } from './pages.ts';

/** One case of `storeConformance`. `run` rejects, saying what it expected, if the store breaks the rule in `name`. */
export interface StoreConformanceCase {
  name: string;
  run(): Promise<void>;
}

/**
 * The rules of `Store` as cases for any test runner. Each case calls `makeStore` for an empty store, and afterwards
 * the store's `close`, if it has one. They run in one process, so they cannot show that a write outlives a crash.
 *
 * @example
 * for (const { name, run } of storeConformance(() => myStore())) test(name, run);
 */
export function storeConformance(makeStore: () => Store | Promise<Store>): StoreConformanceCase[] {
  return Object.entries({ ...LOG_RULES, ...PAGE_RULES, ...LEASE_RULES, ...INBOX_RULES }).map(([name, check]) => ({
    name,
    async run() {
      const store: Store & { close?(): unknown } = await makeStore();
      try {
        await check(store);
      } finally {
        await store.close?.();
      }
    },
  }));
}

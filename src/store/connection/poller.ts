import type { ConversationStanding, LeaseRenewal, Store } from '../store.ts';

/** Followers, and owners that are streaming, are polled at every tick: 14 times a second. */
const TICK_MS = 70;
/** Other owners are polled at every third tick, or less often still, so that the rows read in a second stay bounded too. */
const FEWEST_TICKS = 3;
const OWNERS_PER_TICK = 300;
/** A poll that takes longer no longer holds up the next. */
const STALLED_MS = 2000;
/** A follower hears at least this often that nothing has changed, which is how it knows that the store answers. */
const QUIET_MS = 500;

/** An Exchange that this process runs. */
export interface LeaseHolder {
  readonly lease: LeaseRenewal;
  /** Whether it is to be polled at every tick. */
  readonly isStreaming: boolean;
  see(standing: ConversationStanding): void;
}

interface Wait {
  id: string;
  /** A poll that only repeats `known` does not end the wait, unless the time `until` has passed. */
  known: ConversationStanding | undefined;
  until: number;
  resolve(standing: ConversationStanding): void;
  reject(error: unknown): void;
}

const pollers = new WeakMap<Store, Poller>();

/** Renews every lease of this process in one query, and polls all that it owns or follows in another. */
export class Poller {
  readonly #store: Store;
  readonly #holders = new Set<LeaseHolder>();
  #waits: Wait[] = [];
  #timer: ReturnType<typeof setTimeout> | undefined;
  /** A third of the shortest lease, so that one renewal can fail. */
  #renewEveryMs = Number.POSITIVE_INFINITY;
  #renewedAt = 0;
  #tickedAt = 0;
  #ticks = 0;
  #pollingSince: number | undefined;

  static of(store: Store): Poller {
    const poller = pollers.get(store) ?? new Poller(store);
    pollers.set(store, poller);
    return poller;
  }

  constructor(store: Store) {
    this.#store = store;
  }

  hold(holder: LeaseHolder): void {
    if (this.#holders.size === 0) {
      this.#renewEveryMs = Number.POSITIVE_INFINITY;
      this.#renewedAt = performance.now();
    }
    this.#holders.add(holder);
    this.#renewEveryMs = Math.min(this.#renewEveryMs, holder.lease.ms / 3);
    this.#schedule();
  }

  release(holder: LeaseHolder): void {
    this.#holders.delete(holder);
    this.#schedule();
  }

  /** Where a conversation stands, at the first poll that differs from `known` or in half a second. */
  next(id: string, known?: ConversationStanding): Promise<ConversationStanding> {
    return new Promise((resolve, reject) => {
      this.#waits.push({ id, known, until: performance.now() + QUIET_MS, resolve, reject });
      this.#schedule();
    });
  }

  /** An Exchange whose model and tools never wait would starve the timer, so each write checks it. */
  tickIfOverdue(): void {
    if (this.#timer === undefined || performance.now() - this.#tickedAt < 2 * TICK_MS) return;
    this.#ticks = Number.POSITIVE_INFINITY;
    this.#tick();
  }

  #schedule(): void {
    const isIdle = this.#holders.size + this.#waits.length === 0;
    if (isIdle) this.#cancel();
    if (isIdle || this.#timer !== undefined) return;
    this.#tickedAt = performance.now();
    this.#timer = setTimeout(() => this.#tick(), Math.min(TICK_MS, this.#renewEveryMs / 2));
    // An Exchange that only waits does not keep its process alive. A follower's own deadline does.
    this.#timer.unref?.();
  }

  #cancel(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #tick(): void {
    this.#cancel();
    this.#schedule();
    const now = performance.now();
    if (this.#holders.size > 0 && now - this.#renewedAt >= this.#renewEveryMs) void this.#renew(now);
    if (this.#pollingSince === undefined || now - this.#pollingSince > STALLED_MS) void this.#poll(now);
  }

  async #renew(now: number): Promise<void> {
    this.#renewedAt = now;
    try {
      await this.#store.renew(Array.from(this.#holders, ({ lease }) => ({ ...lease })));
    } catch {
      this.#renewedAt = Number.NEGATIVE_INFINITY;
    }
  }

  async #poll(now: number): Promise<void> {
    const pollsAll = ++this.#ticks >= Math.max(FEWEST_TICKS, this.#holders.size / OWNERS_PER_TICK);
    if (pollsAll) this.#ticks = 0;
    const holders = [...this.#holders].filter(({ isStreaming }) => pollsAll || isStreaming);
    const waits = this.#waits.splice(0);
    const ids = [...new Set([...waits.map(({ id }) => id), ...holders.map(({ lease }) => lease.id)])];
    if (ids.length === 0) return;
    this.#pollingSince = now;
    try {
      const standings = new Map((await this.#store.poll(ids)).map((standing, index) => [ids[index], standing]));
      const of = (id: string): ConversationStanding => standings.get(id) as ConversationStanding;
      for (const wait of waits) {
        if (now < wait.until && isSame(of(wait.id), wait.known)) this.#waits.push(wait);
        else wait.resolve(of(wait.id));
      }
      this.#schedule();
      for (const holder of holders) holder.see(of(holder.lease.id));
    } catch (error) {
      // Only followers fail with a poll. An owner learns of an outage from its next write.
      for (const { reject } of waits) reject(error);
    }
    if (this.#pollingSince === now) this.#pollingSince = undefined;
  }
}

function isSame(a: ConversationStanding, b: ConversationStanding | undefined): boolean {
  return a.length === b?.length && a.isLeased === b.isLeased && a.inbox.join() === b.inbox.join();
}

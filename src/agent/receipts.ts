import type { Fact } from '../ledger/fact.ts';

/** The fact that an event which a handle has sent will lead to, if it leads to any. */
export interface Receipt {
  /** Resolves with the fact, or with nothing once the receipt is given up. */
  fact: Promise<Fact | undefined>;
  giveUp(): void;
}

/** Hears the facts of an Exchange, and hands each to the oldest receipt that it matches. */
export class Receipts {
  readonly #open = new Map<(fact: Fact) => boolean, (fact: Fact | undefined) => void>();

  expect(matches: (fact: Fact) => boolean): Receipt {
    const fact = new Promise<Fact | undefined>((resolve) => this.#open.set(matches, resolve));
    return { fact, giveUp: () => this.#settle(matches, undefined) };
  }

  hear(facts: readonly Fact[]): void {
    for (const fact of facts)
      for (const matches of this.#open.keys()) {
        if (!matches(fact)) continue;
        this.#settle(matches, fact);
        break;
      }
  }

  #settle(matches: (fact: Fact) => boolean, fact: Fact | undefined): void {
    this.#open.get(matches)?.(fact);
    this.#open.delete(matches);
  }
}

import type { AnyActorRef } from 'xstate';
import { keysOf } from '../../src/inspection/index.ts';

export const REDACTED = '[redacted]';

/** The credentials of the clients that have been seen. A gateway's key has no known form, so it is found by its value. */
export class Keys {
  /** The longest first, in case one holds another. */
  #all: string[] = [];

  learnFrom(actor: AnyActorRef): void {
    const fresh = keysOf(actor).filter((key) => !this.#all.includes(key));
    if (fresh.length > 0) this.#all = [...new Set([...this.#all, ...fresh])].sort((a, b) => b.length - a.length);
  }

  /** A JSON value without the keys. One that holds none is not copied. */
  hide<T>(value: T): T {
    if (!this.#isIn(value)) return value;
    if (typeof value === 'string')
      return this.#all.reduce<string>((text, key) => text.replaceAll(key, REDACTED), value) as T;
    if (Array.isArray(value)) return value.map((item) => this.hide(item)) as T;
    return Object.fromEntries(this.hide(Object.entries(value as object))) as T;
  }

  /** How much of a text is safe to show, since more text may make its end into a key. */
  safeLength(text: string): number {
    let length = text.length;
    for (const key of this.#all)
      for (let at = Math.max(0, text.length - key.length); at < length; at++)
        if (text[at] === key[0] && key.startsWith(text.slice(at))) length = at;
    return length;
  }

  #isIn(value: unknown): boolean {
    if (typeof value === 'string') return this.#all.some((key) => value.includes(key));
    if (typeof value !== 'object' || value === null) return false;
    if (Array.isArray(value)) return value.some((item) => this.#isIn(item));
    for (const name in value) if (this.#isIn(name) || this.#isIn(value[name as never])) return true;
    return false;
  }
}

import type { Exchange, ResultBody } from '../../index.ts';
import { suspendWhenWaiting } from '../outside-tools.ts';

/** The calls that wait for the host to give their results. */
export class Results {
  readonly #pending = new Map<string, Exchange>();
  readonly #isStored: boolean;
  #hasHostLeft = false;
  #suspending: Exchange | undefined;

  constructor(isStored: boolean) {
    this.#isStored = isStored;
  }

  add(exchange: Exchange, callId: string): void {
    this.#pending.set(callId, exchange);
    if (this.#hasHostLeft) this.#giveUp(exchange, callId);
  }

  /** False if the call awaits no result. The Exchange's events tell what becomes of one that is handed on. */
  provide(callId: string, result: ResultBody): boolean {
    return this.#pending.get(callId)?.provideResult(callId, result) !== undefined;
  }

  remove(callId: string): void {
    this.#pending.delete(callId);
  }

  /** No result can come any more. */
  close(): void {
    this.#hasHostLeft = true;
    for (const [callId, exchange] of this.#pending) this.#giveUp(exchange, callId);
  }

  /** If the host's result is still being validated, the Exchange takes that one and not this error. */
  #giveUp(exchange: Exchange, callId: string): void {
    if (!this.#isStored) this.provide(callId, { error: 'Nobody is there to give a result.' });
    else if (this.#suspending !== exchange) {
      this.#suspending = exchange;
      suspendWhenWaiting(exchange);
    }
  }
}

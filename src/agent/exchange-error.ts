import type { ExchangeResult } from '../ledger/result.ts';

/** What an Exchange's promise rejects with. Nothing is lost: `result` is the full result, and `cause` the original. */
export class ExchangeError extends Error {
  override readonly name = 'ExchangeError';
  /** The same as `result.error.code`. */
  readonly code: string;
  declare readonly result: ExchangeResult<never> & { stopReason: 'error' };

  constructor(result: ExchangeResult & { stopReason: 'error' }, cause: unknown) {
    super(result.error.message, { cause });
    this.code = result.error.code;
    // Not enumerable, so that logging the error does not print the conversation.
    Object.defineProperty(this, 'result', { value: result });
  }

  /** By name, so that it also holds for one that another copy of the package threw. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return (value as Error | undefined)?.name === 'ExchangeError';
  }
}

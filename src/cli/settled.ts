import type { Exchange } from '../agent/exchange.ts';
import type { ExchangeError } from '../agent/exchange-error.ts';
import type { ExchangeResult } from '../ledger/result.ts';

/** An Exchange's result, with `error` as one stop reason among the others. */
export function settled(exchange: Exchange): Promise<ExchangeResult> {
  return exchange.result.catch((error: ExchangeError) => error.result);
}

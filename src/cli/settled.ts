import type { Exchange, ExchangeError, ExchangeResult } from '../index.ts';

/** An Exchange's result, with `error` as one stop reason among the others. */
export function settled(exchange: Exchange): Promise<ExchangeResult> {
  return exchange.result.catch((error: ExchangeError) => error.result);
}

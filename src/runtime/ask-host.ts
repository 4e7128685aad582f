import type { ExchangeChartEvent } from '../../machines/exchange/context.ts';
import { HostCall } from './host-call.ts';
import type { LiveExchange } from './live-exchange.ts';

/** Asks host code one thing, in the next tick, and sends the chart its answer. A throw stops the Exchange. */
export function askHost(
  exchange: LiveExchange,
  source: string,
  ask: (hostCall: HostCall) => Promise<ExchangeChartEvent>,
): HostCall {
  const hostCall = new HostCall();
  Promise.resolve()
    .then(() => (hostCall.isOver ? undefined : ask(hostCall)))
    .then(
      (event) => event && hostCall.finish() && exchange.send(event),
      (error: unknown) => hostCall.finish() && exchange.send({ type: 'fault', error: exchange.faultOf(source, error) }),
    );
  return hostCall;
}

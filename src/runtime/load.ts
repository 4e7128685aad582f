import type { AnyActorRef } from 'xstate';
import { LiveExchange } from './live-exchange.ts';

export { actors } from './effects.ts';

/** Hands over the runtime for an actor that has started. A bundler for browsers takes `load.browser.ts` in its place. */
export function withRuntime(_actor: AnyActorRef, use: (runtime: typeof LiveExchange) => void): void {
  use(LiveExchange);
}

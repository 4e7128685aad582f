import type { AnyActorRef } from 'xstate';
import { setMender } from '../mend/load.browser.ts';
import { attachmentOf } from './attachment.ts';
import type { LiveExchange } from './live-exchange.ts';

let loaded: typeof LiveExchange | undefined;

/** A page fetches the runtime with its first Exchange, and not before it has drawn itself. The chart waits in `opening`. */
export function withRuntime(actor: AnyActorRef, use: (runtime: typeof LiveExchange) => void): void {
  if (loaded) {
    use(loaded);
    return;
  }
  const isWaiting = (): boolean => actor.getSnapshot().status === 'active' && !attachmentOf(actor)?.live;
  import('./deferred.ts').then(
    (runtime) => {
      setMender(runtime.mender);
      loaded = runtime.LiveExchange;
      if (isWaiting()) use(loaded);
    },
    // XState fails an actor on an error event that its chart does not handle.
    (error: unknown) => isWaiting() && actor.send({ type: 'xstate.error.actor.runtime', error }),
  );
}

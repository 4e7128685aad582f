import type { AnyActorRef, AnyStateMachine } from 'xstate';
import { attachmentOf } from './attachment.ts';
import type { LiveExchange } from './live-exchange.ts';

let loaded: typeof import('./deferred.ts') | undefined;

export const actors = {};

/** A page fetches the runtime with its first Exchange, and not before it has drawn itself. The chart waits in `opening`. */
export function withRuntime(actor: AnyActorRef, use: (runtime: typeof LiveExchange) => void): void {
  if (loaded) {
    const { machine } = actor.getSnapshot() as { machine: AnyStateMachine };
    // What a host has provided in their place stays.
    for (const kind of ['actions', 'guards', 'actors'] as const)
      machine.implementations[kind] = { ...loaded[kind], ...machine.implementations[kind] } as never;
    use(loaded.LiveExchange);
    return;
  }
  const isWaiting = (): boolean => actor.getSnapshot().status === 'active' && !attachmentOf(actor)?.live;
  import('./deferred.ts').then(
    (runtime) => {
      loaded = runtime;
      if (isWaiting()) withRuntime(actor, use);
    },
    // XState fails an actor on an error event that its chart does not handle.
    (error: unknown) => isWaiting() && actor.send({ type: 'xstate.error.actor.runtime', error }),
  );
}

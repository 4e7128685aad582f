import type { AnyActorRef } from 'xstate';
import type { RequestBody } from '../model/request.ts';
import { report } from './watch.ts';

export type EffectBody =
  | {
      type: 'llm_call';
      llmCallId: string /** With the whole history, and any secret that `params` holds. */;
      request: RequestBody;
    }
  | { type: 'tool'; toolCallId: string; name: string; input: unknown };

/** A request that is about to be sent, or a tool that is about to run. Read it, and change nothing in it. */
export type PendingEffect = EffectBody & { exchangeId: string };

type Interceptor = (effect: PendingEffect) => unknown;

const interceptors = new WeakMap<AnyActorRef, Set<Interceptor>>();

/**
 * Is told before each request and tool call at or below an actor, and holds it for as long as the promise that it
 * returns. A debugger's breakpoints are made of this. Returns the way to stop.
 */
export function intercept(actor: AnyActorRef, interceptor: (effect: PendingEffect) => unknown): () => void {
  const attached = interceptors.get(actor) ?? new Set();
  interceptors.set(actor, attached.add(interceptor));
  return () => attached.delete(interceptor);
}

export function interception(source: AnyActorRef, describe: () => PendingEffect): Promise<unknown> | undefined {
  let holds: Promise<unknown>[] | undefined;
  for (let actor: AnyActorRef | undefined = source; actor; actor = actor._parent) {
    for (const interceptor of interceptors.get(actor) ?? []) {
      holds ??= [];
      holds.push(new Promise((resolve) => resolve(interceptor(describe()))).catch(report));
    }
  }
  return holds && Promise.all(holds);
}

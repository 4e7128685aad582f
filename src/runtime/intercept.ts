import type { AnyActorRef } from 'xstate';
import type { RequestBody } from '../api/request.ts';
import { parentOf } from '../xstate-internals.ts';
import { type Attachment, attachmentOf, subscribe } from './attachment.ts';

export type EffectBody =
  | {
      type: 'llm_call';
      llmCallId: string;
      /** With the whole history, and any secret that `params` holds. */
      request: RequestBody;
      /** What is sent in its place, if a thread holds the rest. */
      shortened?: RequestBody;
    }
  | { type: 'tool'; toolCallId: string; name: string; input: unknown };

/** A request that is about to be sent, or a tool that is about to run. It is frozen. */
export type PendingEffect = EffectBody & { exchangeId: string };

/**
 * Is told before each request and tool call at or below an actor, and holds it for as long as the promise that it
 * returns. If it throws, the effect does not happen and the Exchange stops with `hook_error`. Returns the way to stop.
 */
export function intercept(actor: AnyActorRef, interceptor: (effect: PendingEffect) => unknown): () => void {
  return subscribe(actor, 'interceptors', (effect) => interceptor(effect));
}

export function interceptorsAbove(source: AnyActorRef): Attachment['interceptors'] | undefined {
  let found: Attachment['interceptors'] | undefined;
  for (let actor: AnyActorRef | undefined = source; actor; actor = parentOf(actor)) {
    const interceptors = attachmentOf(actor)?.interceptors;
    if (interceptors?.length) found = [...(found ?? []), ...interceptors];
  }
  return found;
}

import type { AnyActorRef } from 'xstate';
import type { ExchangeEvent } from '../ledger/events.ts';
import { recordings } from '../view/recording.ts';

export type Listener = (event: ExchangeEvent) => unknown;

const listeners = new WeakMap<AnyActorRef, Listener[]>();
const backlog: [AnyActorRef, ExchangeEvent][] = [];
let isDelivering = false;

/**
 * Hears every event of every Exchange at or below an actor, from now on. Returns the way to stop.
 *
 * @example
 * const stop = watch(actor, (event) => event.type === 'text_delta' && process.stdout.write(event.text));
 */
export function watch(actor: AnyActorRef, listener: (event: ExchangeEvent) => unknown): () => void {
  listeners.set(actor, [...(listeners.get(actor) ?? []), listener]);
  let isWatching = true;
  return () => {
    const current = listeners.get(actor) ?? [];
    if (isWatching) listeners.set(actor, current.toSpliced(current.indexOf(listener), 1));
    isWatching = false;
  };
}

/** A listener may cause more events, as by aborting. They wait their turn, so that all hear the same order. */
export function deliver(source: AnyActorRef, event: ExchangeEvent): void {
  if (isDelivering) {
    backlog.push([source, event]);
    return;
  }
  isDelivering = true;
  tell(source, event);
  if (backlog.length > 0) {
    for (const [actor, later] of backlog) tell(actor, later);
    backlog.length = 0;
  }
  isDelivering = false;
}

function tell(source: AnyActorRef, event: ExchangeEvent): void {
  for (let actor: AnyActorRef | undefined = source; actor; actor = actor._parent) {
    recordings.get(actor)?.add(event);
    const attached = listeners.get(actor);
    if (attached) for (const listener of attached) observe(listener, event);
  }
}

/** Calls a listener or an inspector. Its failure is reported, and changes nothing. */
export function observe<T>(observer: (event: T) => unknown, event: T): void {
  try {
    const returned = observer(event);
    if (returned instanceof Promise) returned.catch(report);
  } catch (error) {
    report(error);
  }
}

export function report(error: unknown): void {
  console.error('turnchart: a listener threw, and the Exchange went on.', error);
}

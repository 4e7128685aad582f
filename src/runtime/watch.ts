import type { AnyActorRef } from 'xstate';
import type { ExchangeEvent } from '../ledger/events.ts';
import { copiedEvent } from '../to-host.ts';
import { inCallScope, isInGovernedCall } from '../workflow/call-scope.ts';
import { parentOf } from '../xstate-internals.ts';
import { attachmentOf, subscribe } from './attachment.ts';

const backlog: [AnyActorRef, ExchangeEvent][] = [];
let isDelivering = false;

/**
 * Hears every event of every Exchange at or below an actor, from now on. Returns the way to stop.
 *
 * @example
 * const stop = watch(actor, (event) => event.type === 'text_delta' && process.stdout.write(event.text));
 */
export function watch(actor: AnyActorRef, listener: (event: ExchangeEvent) => unknown): () => void {
  return subscribe(actor, 'listeners', (event) => listener(copiedEvent(event)));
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
  // A tool's progress is told from inside the tool, which does not wait for the listeners.
  if (isInGovernedCall()) return void inCallScope(undefined, tell.bind(null, source, event));
  for (let actor: AnyActorRef | undefined = source; actor; actor = parentOf(actor)) {
    const attachment = attachmentOf(actor);
    if (!attachment) continue;
    attachment.live?.recording?.add(event);
    for (const listener of attachment.listeners) observe(listener, event);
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

function report(error: unknown): void {
  console.error('turnchart: a listener threw, and the Exchange went on.', error);
}

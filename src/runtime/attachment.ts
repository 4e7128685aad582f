import type { AnyActorRef } from 'xstate';
import type { ExchangeEvent } from '../ledger/events.ts';
import type { PendingEffect } from './intercept.ts';
import type { LiveExchange } from './live-exchange.ts';
import type { StartRequest } from './start-request.ts';

/** What turnchart keeps on an actor. It lives and dies with the actor, and every copy of the package can find it. */
export interface Attachment {
  /** These two are replaced and never changed, so one may be added or removed while they are being called. */
  listeners: readonly ((event: ExchangeEvent) => unknown)[];
  interceptors: readonly ((effect: PendingEffect) => unknown)[];
  /** For an Exchange: how to open it, and its runtime once it has started. */
  request: StartRequest | undefined;
  live: LiveExchange | undefined;
  /** For a ToolExecution: the Exchange that its call has started as a sub-agent. */
  subAgent?: AnyActorRef;
  /** What `createView` gave. */
  view: unknown;
}

const KEY = Symbol.for('turnchart.attachment');

/** Under this key, a tool's second argument holds the call that it runs for. A sub-agent finds its parent by it. */
export const TOOL_RUN: unique symbol = Symbol.for('turnchart.toolRun');

const NONE: readonly never[] = [];

type Holder = { [KEY]?: Attachment };

export function attachmentOf(actor: AnyActorRef): Attachment | undefined {
  return (actor as Holder)[KEY];
}

export function attach(actor: AnyActorRef): Attachment {
  const holder = actor as Holder;
  holder[KEY] ??= { listeners: NONE, interceptors: NONE, request: undefined, live: undefined, view: undefined };
  return holder[KEY];
}

/** Adds a callback to one of an actor's lists. Returns the way to take it out. */
export function subscribe<List extends 'listeners' | 'interceptors'>(
  actor: AnyActorRef,
  list: List,
  callback: Attachment[List][number],
): () => void {
  const lists: Record<List, readonly unknown[]> = attach(actor);
  lists[list] = lists[list].concat(callback);
  return () => {
    lists[list] = lists[list].filter((each) => each !== callback);
  };
}

import type { AnyActorRef } from 'xstate';
import type { EventBody } from '../src/ledger/events.ts';
import type { Fact } from '../src/ledger/fact.ts';
import type { ApprovalRequest } from '../src/ledger/result.ts';
import type { LlmCallEvent } from './llm-call.ts';
import type { ToolExecutionEvent } from './tool-execution.ts';

/** What the machine that invoked an Exchange receives when a call needs approval. */
export type ApprovalRequestEvent = { type: 'approval_request'; exchangeId: string } & ApprovalRequest;

/** An event for the Exchange's parent, or for the child with this id. */
export type Letter =
  | { to: 'parent'; event: ApprovalRequestEvent }
  | { to: 'llmCall'; event: LlmCallEvent }
  | { to: number; event: ToolExecutionEvent };

/**
 * What the actions of one transition want done. Whoever runs the actor does it once the transition is over, in the order
 * of these fields, so a fact is on its way to the store before anyone hears of it or acts on it.
 *
 * XState's `enqueueActions` could carry the same, but it makes eight closures for each action, which V8 keeps alive long
 * after the Exchange has ended.
 */
export interface Outbox {
  facts: Fact[];
  events: EventBody[];
  letters: Letter[];
}

/** The key of an actor's outbox. An actor without one, such as that of XState's pure `transition`, has no effects. */
export const OUTBOX: unique symbol = Symbol.for('turnchart.outbox');

export function emptyOutbox(): Outbox {
  return { facts: [], events: [], letters: [] };
}

export function outboxOf(actor: AnyActorRef): Outbox {
  return (actor as { [OUTBOX]?: Outbox })[OUTBOX] ?? emptyOutbox();
}

import type { AnyActorRef } from 'xstate';
import type { EventBody } from '../src/ledger/events.ts';
import type { Fact } from '../src/ledger/fact.ts';
import type { ApprovalRequest, ResultRequest } from '../src/ledger/result.ts';
import type { WorkflowEvent, WorkflowState } from '../src/ledger/workflow.ts';
import type { Governor } from '../src/workflow/governor.ts';
import type { LlmCallEvent } from './llm-call.ts';
import type { ToolExecutionEvent } from './tool-execution.ts';

/** What the machine that invoked an Exchange receives when a call needs approval. */
export type ApprovalRequestEvent = { type: 'approval_request'; exchangeId: string } & ApprovalRequest;

/** What it receives when a call waits for its result from outside. It replies with a `provideResult` event. */
export type ResultRequestEvent = { type: 'result_request'; exchangeId: string } & ResultRequest;

/** What it receives when the agent's workflow has taken an event. */
export type WorkflowChangedEvent = {
  type: 'workflow_changed';
  exchangeId: string;
  event: WorkflowEvent;
  workflow: WorkflowState;
};

export type ParentEvent = ApprovalRequestEvent | ResultRequestEvent | WorkflowChangedEvent;

/** An event for the Exchange's parent, or for the child with this id. */
export type Letter =
  | { to: 'parent'; event: ParentEvent }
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

/** The key of an actor's workflow. It is pure, so actions may call it, but it is no JSON, so it cannot be in context. */
export const GOVERNOR: unique symbol = Symbol.for('turnchart.governor');

export function governorOf(actor: AnyActorRef): Governor | undefined {
  return (actor as { [GOVERNOR]?: Governor })[GOVERNOR];
}

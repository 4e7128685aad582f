import { type ToolUse, textOf } from '../../src/history/message.ts';
import { wholeEvent } from '../../src/ledger/announce.ts';
import type { Fact } from '../../src/ledger/fact.ts';
import { isHalting } from '../../src/ledger/ledger.ts';
import type { Settlement } from '../../src/ledger/tool-outcome.ts';
import type { WorkflowEvent, WorkflowState } from '../../src/ledger/workflow.ts';
import { messageOf } from '../../src/thrown.ts';
import { type Governor, readHostEvent } from '../../src/workflow/governor.ts';
import { callAt, traitsOf } from './slots.ts';
import type { EventOf, Step } from './step.ts';

type Changed = Extract<Fact, { type: 'workflow_changed' }>;

/** Runs a function of the host's machine. If that fails, so does the Exchange, and the workflow stays as it was. */
function tryWorkflow<T>(step: Step, use: (governor: Governor, state: WorkflowState) => T): T | undefined {
  try {
    return use(step.governor as Governor, step.context.ledger.workflow as WorkflowState);
  } catch (cause) {
    const error = { code: 'workflow_error', message: messageOf(cause) };
    if (!isHalting(step.context.ledger)) step.commit({ type: 'fault_raised', error });
    return undefined;
  }
}

function advance(step: Step, stored: WorkflowEvent, fields?: Partial<Changed>): boolean {
  const event = wholeEvent({ event: stored, ...fields }, step.context.ledger);
  const patch = tryWorkflow(step, (governor, state) => governor.advance(state, event));
  if (!patch) return false;
  const fact: Changed = { type: 'workflow_changed', event: stored, patch, ...fields };
  step.commit(fact, []);
  const { exchangeId, workflow } = step.context.ledger;
  const changed = { type: fact.type, exchangeId, event, workflow: workflow as WorkflowState };
  step.announce(changed);
  step.send({ to: 'parent', event: changed });
  return true;
}

export function isGoverned(step: Step, index: number): boolean {
  return traitsOf(step.context, callAt(step.context, index)).governed;
}

/** Tells a call that the workflow does not take it, and why. */
export function refuseCall(step: Step, index: number): void {
  const { ledger, slots } = step.context;
  if (isHalting(ledger)) return;
  const reason =
    tryWorkflow(step, (governor, state) => governor.refusal(state, callAt(step.context, index).name)) ?? '';
  step.send({ to: slots.actors.indexOf(index), event: { type: 'refuse', reason } });
}

/** Whether the workflow's state has a transition for a call's tool, whatever its guards would say. */
export function hasTransitionFor(step: Step, { name }: ToolUse): boolean {
  return tryWorkflow(step, (governor, state) => governor.hasTransition(state, name)) === true;
}

function callEvent({ name, id }: ToolUse, input: unknown): WorkflowEvent {
  return { type: name, input, toolCallId: id };
}

/** Nobody is asked to approve a call that could not start. */
export function wouldTakeCall(step: Step, index: number, input: unknown): boolean {
  const event = callEvent(callAt(step.context, index), input);
  return tryWorkflow(step, (governor, state) => governor.advance(state, event)) !== undefined;
}

/** Makes the transition for a call that is about to start. One that runs again after a crash has had it. */
export function takeCall(step: Step, index: number, input: unknown): boolean {
  const { inFlight } = step.context.ledger.round;
  return inFlight?.index === index || advance(step, callEvent(callAt(step.context, index), input), { index });
}

/** Sends the one outcome of a call that had started, and then the host's events that waited for it. */
export function sendOutcome(step: Step, call: ToolUse, input: unknown, settlement: Settlement): void {
  const { outcome, result, isUncertain } = settlement;
  const ending = outcome === 'succeeded' ? 'done' : outcome === 'failed' && !isUncertain ? 'error' : 'unknown';
  const event: WorkflowEvent = { ...callEvent(call, input), type: `${call.name}.${ending}` };
  if (ending === 'error') event.error = textOf(result.content ?? '');
  advance(step, event);
  for (const waiting of step.context.ledger.waitingEvents) applyHostEvent(step, waiting);
}

export function takeHostEvent(step: Step, { event: given, id }: EventOf<'workflow'>): void {
  const { round, eventIds } = step.context.ledger;
  if (id !== undefined && eventIds.includes(id)) return;
  const event = tryWorkflow(step, (governor) => readHostEvent(governor, given));
  if (!event) return;
  if (round.inFlight) step.commit({ type: 'workflow_event_queued', event, id });
  else applyHostEvent(step, { event, id });
}

function applyHostEvent(step: Step, { event, id }: { event: WorkflowEvent; id?: string }): void {
  const { fault: before } = step.context.ledger;
  if (advance(step, event, { id, isHosts: true })) return;
  const { fault } = step.context.ledger;
  step.commit({ type: 'workflow_event_refused', id, problem: fault === before ? undefined : fault?.message });
}

import type { ToolResult, ToolUse } from '../../src/history/message.ts';
import { toolCall, toolEnd, toolStart, unansweredEnd } from '../../src/ledger/announce.ts';
import { answeredByLoop, answeredOnStop, type Settlement, withNote } from '../../src/ledger/tool-outcome.ts';
import type { ToolExecutionInput } from '../tool-execution.ts';
import { approvalOf, noteAsked } from './approvals.ts';
import type { ExchangeContext } from './context.ts';
import { adoptEarlyCalls } from './early-calls.ts';
import {
  admissibleCall,
  callAt,
  freeActorId,
  hasPlace,
  isCutOff,
  leavePlace,
  nextCall,
  roundOf,
  takeActorId,
  takePlace,
} from './slots.ts';
import type { EventOf, Step } from './step.ts';

export function isRoundOver(context: ExchangeContext): boolean {
  return context.slots.actors.length === 0 && nextCall(context) === undefined;
}

export function openToolTurn(step: Step): void {
  const { draft, ledger } = step.context;
  const { calls, states } = ledger.round;
  step.announce({ type: 'turn_start', actor: 'tool' });
  for (let index = draft?.calls.length ?? 0; index < calls.length; index++)
    if (typeof states[index] === 'string') step.announce(toolCall(calls[index] as ToolUse));
  adoptEarlyCalls(step);
}

/** Fills the free places: with approved calls first, and then with new ones, each of which gets a ToolExecution. */
export function admitCalls(step: Step): void {
  const { context, slots } = step;
  for (const { index, decision } of slots.queued) {
    if (!hasPlace(context)) break;
    slots.queued = slots.queued.slice(1);
    takePlace(slots, index);
    step.send({
      to: slots.actors.indexOf(index),
      event: decision ? { type: 'decide', decision } : { type: 'recheck' },
    });
  }
  for (let index = admissibleCall(context); index !== undefined; index = admissibleCall(context)) {
    slots.next = index + 1;
    takePlace(slots, index);
    step.spawn('toolExecution', { id: String(takeActorId(slots, index)), input: inputFor(context, index) });
  }
}

function inputFor(context: ExchangeContext, index: number): ToolExecutionInput {
  const { badInputs, states } = roundOf(context);
  const call = callAt(context, index);
  const asked = approvalOf(context, index);
  return {
    index,
    call,
    badInput: badInputs && Object.hasOwn(badInputs, call.id) ? badInputs[call.id] : undefined,
    proposal: asked && { input: asked.request.input, rawInput: asked.rawInput, rewritten: asked.rewritten },
    hasStartedBefore: states[index] !== 'open',
  };
}

export function startOrAsk(step: Step, { calls }: EventOf<'tools.checked'>): void {
  for (const { id, proposal } of calls) {
    const index = step.context.slots.actors[id] as number;
    if (proposal) noteAsked(step, index, proposal);
    else startCall(step, index, id);
  }
}

/** The start is recorded first, and the tool waits until that record is durable. */
function startCall(step: Step, index: number, to: number): void {
  const { context } = step;
  if (context.draft) {
    noteEarly(context, index, 'started');
    step.announce(toolStart(callAt(context, index)));
  } else {
    step.commit({ type: 'tool_started', index });
  }
  step.send({ to, event: { type: 'start' } });
}

export function keepResult(step: Step, { actorId, output }: EventOf<`xstate.done.actor.${number}`>): void {
  const { slots } = step;
  const index = slots.actors[Number(actorId)] as number;
  freeActorId(slots, Number(actorId));
  if (index < 0) return;
  leavePlace(slots, index);
  if (slots.queued.length > 0) slots.queued = slots.queued.filter((each) => each.index !== index);
  if (output === 'parked') step.commit({ type: 'tool_parked', index });
  else if (output?.outcome === 'denied' && roundOf(step.context).states[index] !== 'open') {
    // It was running before a restart, so "it was not run" might be untrue.
    settle(step, index, answeredByLoop(callAt(step.context, index), 'unknown'));
  } else if (output) settle(step, index, output);
}

export function answerCutOffCalls(step: Step): void {
  const { context } = step;
  for (const [index, call] of context.ledger.round.calls.entries())
    if (isCutOff(context, index)) settle(step, index, answeredByLoop(call, 'unknown'));
}

export function tellCalls(step: Step, _event: unknown, type: 'interrupt' | 'suspend'): void {
  for (const [to, index] of step.context.slots.actors.entries()) if (index >= 0) step.send({ to, event: { type } });
}

/** Sends the results on to the model. */
export function closeToolTurn(step: Step): void {
  step.commit({ type: 'tool_turn_ended' });
  leave(step);
}

/** After an abort or a fault, every call still gets its one result. */
export function answerStoppedCalls(step: Step): void {
  answerCutOffCalls(step);
  for (const [index, state] of step.context.ledger.round.states.entries())
    if (typeof state === 'string') settle(step, index, answeredOnStop(callAt(step.context, index), state));
  closeToolTurn(step);
}

/** A suspension leaves the calls that have no result for `resume`. */
export function parkCalls(step: Step): void {
  answerCutOffCalls(step);
  const { calls, states } = step.context.ledger.round;
  const open = calls.filter((_, index) => typeof states[index] === 'string');
  for (const call of open) step.announce(unansweredEnd(call, 'suspended'));
  if (open.length > 0) leave(step);
  else closeToolTurn(step);
}

function leave(step: Step): void {
  step.slots.next = 0;
  step.announce({ type: 'turn_end', actor: 'tool' });
}

function settle(step: Step, index: number, given: Settlement): void {
  const { context } = step;
  const call = callAt(context, index);
  const edited = approvalOf(context, index)?.decision?.input;
  const settlement =
    edited === undefined ? given : withNote(given, `The approver changed the input to: ${JSON.stringify(edited)}`);
  const { outcome, result, uncut } = settlement;
  if (context.draft) {
    noteEarly(context, index, result);
    step.announce(toolEnd(call, settlement));
  } else {
    // Listeners get the whole result, and the store only what the model gets.
    step.commit({ type: 'tool_ended', index, outcome, result }, uncut ? [toolEnd(call, settlement)] : undefined);
  }
}

function noteEarly(context: ExchangeContext, index: number, state: 'started' | ToolResult): void {
  const draft = roundOf(context);
  context.draft = { ...draft, states: draft.states.with(index, state) };
}

import type { ToolResult, ToolUse } from '../../src/history/message.ts';
import { toolCall, toolEnd, toolStart, unansweredEnd } from '../../src/ledger/announce.ts';
import { isHalting, withData } from '../../src/ledger/ledger.ts';
import { answeredByLoop, answeredOnStop, keptOf, type Settlement, withNote } from '../../src/ledger/tool-outcome.ts';
import type { ToolExecutionInput } from '../tool-execution.ts';
import { approvalOf, noteAsked } from './approvals.ts';
import type { CheckedCall, ExchangeContext } from './context.ts';
import { adoptEarlyCalls } from './early-calls.ts';
import { awaitedBy, closeRequests, providedFor, requestResult } from './results.ts';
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
import { hasTransitionFor, isGoverned, refuseCall, sendOutcome, takeCall, wouldTakeCall } from './workflow.ts';

export function isRoundOver(context: ExchangeContext): boolean {
  return context.slots.actors.length === 0 && nextCall(context) === undefined && context.ledger.fault === null;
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
  const { actors } = slots;
  for (const { index, event } of slots.queued) {
    if (!hasPlace(context)) break;
    slots.queued = slots.queued.slice(1);
    takePlace(slots, index);
    step.send({ to: slots.actors.indexOf(index), event });
  }
  for (let index = admissibleCall(context); index !== undefined; index = admissibleCall(context)) {
    slots.next = index + 1;
    takePlace(slots, index);
    const to = takeActorId(slots, index, actors);
    const input = inputFor(context, index);
    step.spawn('toolExecution', { id: String(to), input });
    if (!input.hasStartedBefore && !input.proposal) refuseIfWithheld(step, index, to);
    for (const result of providedFor(context, index)) step.send({ to, event: { type: 'provide', result } });
  }
}

/** The model may call a tool that it was not offered, so it is the loop that keeps the call from running. */
function refuseIfWithheld(step: Step, index: number, to: number): void {
  const { offer } = roundOf(step.context);
  const call = callAt(step.context, index);
  if (isGoverned(step, index) && !hasTransitionFor(step, call)) refuseCall(step, index);
  else if (offer && !offer.includes(call.name)) {
    const reason = `The tool ${call.name} is not on offer now. These are: ${offer.join(', ') || 'none'}.`;
    step.send({ to, event: { type: 'refuse', reason } });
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
    isAwaited: awaitedBy(context, index) !== undefined,
    hasStartedBefore: states[index] !== 'open',
  };
}

export function startOrAsk(step: Step, { calls }: EventOf<'tools.checked'>): void {
  for (const checked of calls) {
    if (isHalting(step.context.ledger)) return;
    const { id, proposal, input } = checked;
    const index = step.context.slots.actors[id] as number;
    // A call that asked before a restart is judged again when it is about to start.
    const isTaken =
      !isGoverned(step, index) ||
      (proposal
        ? approvalOf(step.context, index) || wouldTakeCall(step, index, proposal.input)
        : takeCall(step, index, input));
    if (!isTaken) refuseCall(step, index);
    else if (proposal) noteAsked(step, index, proposal);
    else startCall(step, index, checked);
  }
}

/** The start is recorded first, and the tool waits until that record is durable. */
function startCall(step: Step, index: number, { id: to, input, wait, isOverdue }: CheckedCall): void {
  const { context } = step;
  const call = callAt(context, index);
  const awaited = wait && awaitedBy(context, index);
  if (context.draft) {
    noteEarly(context, index, 'started');
    step.announce(toolStart(call));
  } else if (!awaited) {
    step.commit({ type: 'tool_started', index });
  }
  if (awaited) requestResult(step, awaited, isOverdue);
  else if (wait) requestResult(step, { index, request: { toolCallId: call.id, name: call.name, input, ...wait } });
  else step.send({ to, event: { type: 'start' } });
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
  const edited = approvalOf(step.context, index)?.decision?.input;
  const note = edited !== undefined && `The approver changed the input to: ${JSON.stringify(edited)}`;
  keepSettlement(step, index, note ? withNote(given, note) : given);
}

/** Records a call's one result, and tells the workflow if it governs that call. */
export function keepSettlement(step: Step, index: number, settlement: Settlement): void {
  const { context } = step;
  const call = callAt(context, index);
  const { result, uncut, data, isProvided } = settlement;
  if (context.draft) {
    if (data !== undefined) context.draft = withData(context.draft, index, data);
    noteEarly(context, index, result);
    step.announce(toolEnd(call, settlement));
    return;
  }
  const { inFlight } = context.ledger.round;
  closeRequests(step, index, isProvided ? 'taken' : 'withdrawn');
  // Listeners get the whole result, and the store only what the model gets.
  step.commit({ type: 'tool_ended', index, ...keptOf(settlement) }, uncut ? [toolEnd(call, settlement)] : undefined);
  if (inFlight?.index === index) sendOutcome(step, call, inFlight.input, settlement);
}

function noteEarly(context: ExchangeContext, index: number, state: 'started' | ToolResult): void {
  const draft = roundOf(context);
  context.draft = { ...draft, states: draft.states.with(index, state) };
}

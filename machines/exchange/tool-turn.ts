import type { ToolResult } from '../../src/history/message.ts';
import { toolCallEvent, toolEndEvent, unansweredEnd } from '../../src/ledger/announce.ts';
import type { EventBody } from '../../src/ledger/events.ts';
import { answeredByLoop, answeredOnStop, type Settlement } from '../../src/ledger/tool-outcome.ts';
import type { ToolExecutionInput, ToolExecutionOutput } from '../tool-execution.ts';
import { askedBefore, withdrawRequests } from './approvals.ts';
import { type ExchangeContext, isHalting, isProceeding } from './context.ts';
import { callAt, freeActorId, nextCall, roundOf, slotOf, startableCall, updateSlot } from './slots.ts';
import type { EventOf, Step } from './step.ts';
import { failWith } from './stopping.ts';

export function isRoundOver(context: ExchangeContext): boolean {
  return context.slots.length === 0 && (nextCall(context) === undefined || !isProceeding(context));
}

export function toolTurnStart({ ledger: { round }, announced }: ExchangeContext): EventBody[] {
  const open = round.calls.filter((_, index) => index >= announced && typeof round.states[index] === 'string');
  return [{ type: 'turn_start', actor: 'tool' }, ...open.map(toolCallEvent)];
}

export function spawnToolExecution(step: Step): void {
  const { context } = step;
  const index = nextCall(context);
  if (index === undefined) return;
  const call = callAt(context, index);
  const asked = askedBefore(context, index);
  const proposal = asked && { input: asked.request.input, rawInput: asked.rawInput };
  const { badInputs } = roundOf(context);
  const badInput = badInputs && Object.hasOwn(badInputs, call.id) ? badInputs[call.id] : undefined;
  const id = freeActorId(context.slots);
  context.admitted = index + 1;
  context.slots = [...context.slots, { id, index, status: proposal ? 'gated' : 'checking', proposal }];
  const input: ToolExecutionInput = { index, call, badInput, proposal };
  step.spawn('toolExecution', id, input);
}

export function noteChecked({ context }: Step, { index, toolCallId, proposal }: EventOf<'tool.checked'>): void {
  const slot = slotOf(context, index, toolCallId);
  if (slot?.status === 'checking') updateSlot(context, slot, { status: proposal ? 'gated' : 'queued', proposal });
}

export function startCall(step: Step): void {
  const slot = startableCall(step.context);
  if (!slot) return;
  const { id, name } = callAt(step.context, slot.index);
  updateSlot(step.context, slot, { status: 'running' });
  if (step.context.isCalling) noteEarly(step.context, slot.index, 'started');
  else step.commit({ type: 'tool_started', index: slot.index });
  step.announce({ type: 'tool_start', toolCallId: id, name });
  step.send(slot.id, { type: 'start' });
}

export function keepResult(step: Step, { output }: { output: ToolExecutionOutput }): void {
  const { context } = step;
  const slot = slotOf(context, output.index, output.toolCallId);
  if (!slot) return;
  context.slots = context.slots.filter((each) => each !== slot);
  step.stop(slot.id);
  if (output.settlement) settle(step, slot.index, output.settlement);
  if (output.fault) failWith(step, { error: output.fault });
}

export function answerUnknown(step: Step): void {
  const index = nextCall(step.context);
  if (index !== undefined) settle(step, index, answeredByLoop(callAt(step.context, index), 'unknown'));
}

/** Answers the calls that were stopped and sends the results on. A suspension leaves them for `resume`. */
export function closeToolTurn(step: Step): void {
  const { context } = step;
  const { calls, states } = context.ledger.round;
  const isParked = context.suspending && !isHalting(context) && states.some((state) => typeof state === 'string');
  for (const [index, call] of calls.entries()) {
    const state = states[index];
    if (typeof state !== 'string') continue;
    if (isParked) step.announce(unansweredEnd(call, 'suspended'));
    else settle(step, index, answeredOnStop(call, state));
  }
  if (!isParked) step.commit({ type: 'tool_turn_ended' });
  context.admitted = 0;
  context.announced = 0;
  context.decisions = [];
  step.announce({ type: 'turn_end', actor: 'tool' });
}

function settle(step: Step, index: number, settlement: Settlement): void {
  const { outcome, result } = settlement;
  const call = callAt(step.context, index);
  withdrawRequests(step, index);
  if (step.context.isCalling) noteEarly(step.context, index, result);
  else step.commit({ type: 'tool_ended', index, outcome, result });
  step.announce(toolEndEvent(call, settlement));
}

/** An early call leaves no fact until its reply is kept. */
function noteEarly(context: ExchangeContext, index: number, state: 'started' | ToolResult): void {
  context.draft = { ...context.draft, states: context.draft.states.with(index, state) };
}

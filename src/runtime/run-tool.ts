import type { RunCommand, ToolExecutionEvent, ToolExecutionInput } from '../../machines/tool-execution.ts';
import { anything, checkFields, flag } from '../fields.ts';
import { messageOf, stringify } from '../history/json.ts';
import type { ToolUse } from '../history/message.ts';
import { answeredByLoop } from '../ledger/tool-outcome.ts';
import { after } from '../timer.ts';
import { outputOf, settlementOf, type ToolOutput } from '../tools/content.ts';
import type { Parsed } from '../tools/schema.ts';
import type { Tool, ToolContext } from '../tools/tool.ts';
import { ECHOED, failed, invalidInput, reparse, unknownTool } from './check-call.ts';
import type { EffectBody } from './intercept.ts';
import type { Session } from './session.ts';
import { PARKED, type Seat, subAgents } from './sub-agent.ts';
import type { Task } from './task.ts';

const CHANGE_FIELDS = { content: anything, isError: flag, input: anything, ...ECHOED };

/** Runs a call and `afterToolCall`. Throws only if the hook does, so that a result it was to change goes nowhere. */
export async function runTool(
  seat: Seat,
  { call, proposal }: ToolExecutionInput,
  checked: Parsed | undefined,
): Promise<ToolExecutionEvent | undefined> {
  const { session, task } = seat;
  const { name, id: toolCallId } = call;
  const tool = session.plan.tools.get(name);
  if (!tool) return failed(session, call, unknownTool(session, name));
  const parsed = checked ?? (await reparse(tool, proposal ?? { input: call.input }));
  if (parsed.problem !== undefined) return failed(session, call, invalidInput(name, parsed.problem));
  const input = parsed.value;
  const effect: EffectBody = { type: 'tool', toolCallId, name, input: proposal?.input ?? call.input };
  await session.clearance(effect);
  if (tool.exclusive && session.stragglers > 0) {
    return failed(
      session,
      call,
      'The call was not run: an earlier exclusive call timed out, and may still be running.',
    );
  }
  if (task.isOver) return undefined;

  seat.hasBegun = true;
  const options = contextFor(session, task, toolCallId, name);
  seat.stopTimer = startTimer(seat, tool, call);
  let output: ToolOutput;
  try {
    const delegate = subAgents.get(tool.run);
    const value = await session.around(effect, () =>
      delegate ? delegate(input, seat, toolCallId) : tool.run(input as never, options),
    );
    if (value === PARKED) return { type: 'stopped' };
    output = outputOf(value, false);
  } catch (error) {
    output = { content: messageOf(error), isError: true };
  } finally {
    if (!task.isOver) seat.stopTimer?.();
    seat.onLateEnd?.();
  }

  const { afterToolCall } = session.plan.hooks;
  if (afterToolCall && !task.isOver) {
    const seen = { toolCallId, name, input, ...output };
    const change = (await afterToolCall(seen, task.options())) ?? {};
    checkFields('What afterToolCall returned', change, CHANGE_FIELDS);
    output = outputOf(change.content === undefined ? seen.content : change.content, change.isError ?? seen.isError);
  }
  return { type: 'settled', settlement: settlementOf(call, output, session.plan.maxToolResultChars) };
}

/** Acts on what the chart tells a running call. A sub-agent's own events come here too, as this actor is its parent. */
export function obey(seat: Seat, call: ToolUse, event: RunCommand | { type: 'xstate.done.actor.subAgent' }): void {
  const { subAgent, task } = seat;
  const isLive = subAgent?.getSnapshot().status === 'active';
  switch (event.type) {
    case 'decide':
      if (isLive) subAgent.send({ ...event.decision, type: event.decision.approved ? 'approve' : 'deny' });
      break;
    case 'suspend':
      seat.isSuspending = true;
      if (isLive) subAgent.send(event);
      break;
    case 'interrupt':
      seat.isInterrupted = true;
      task.stop();
      if (!subAgent)
        seat.send({
          type: 'stopped',
          settlement: mayHaveRun(seat, call) ? undefined : answeredByLoop(call, 'not_run'),
        });
      break;
    case 'xstate.done.actor.subAgent':
      seat.subAgent = undefined;
      if (seat.isInterrupted) seat.send({ type: 'stopped' });
  }
}

/** A call that was told to start may still be waiting for its record to be written. It may also have run before a crash. */
function mayHaveRun({ hasBegun, index, session }: Seat, call: ToolUse): boolean {
  const before = session.journal?.past.ledger.round;
  return hasBegun === true || (before?.calls[index]?.id === call.id && before.states[index] === 'started');
}

function startTimer(seat: Seat, { name, timeoutMs, exclusive }: Tool, call: ToolUse): (() => void) | undefined {
  if (timeoutMs === undefined) return undefined;
  const { session, task } = seat;
  return after(timeoutMs, () => {
    const message = `Tool ${JSON.stringify(name)} timed out after ${timeoutMs} ms, and may have taken effect.`;
    const answer = (): void => seat.send(failed(session, call, message));
    task.stop(new DOMException(message, 'TimeoutError'));
    if (!exclusive) return answer();
    session.stragglers++;
    seat.onLateEnd = () => session.stragglers--;
    // A tool that heeds its signal gets this tick to end, before the next exclusive call asks whether it has.
    seat.stopTimer = after(0, answer);
  });
}

/** Never throws, since `progress` is often called from a timer or a stream, where a throw ends the process. */
function asJson(data: unknown): unknown {
  try {
    return typeof data === 'string' ? data : JSON.parse(stringify(data) ?? 'null');
  } catch (error) {
    return `This progress is not JSON: ${messageOf(error)}`;
  }
}

function contextFor(session: Session, task: Task, toolCallId: string, name: string): ToolContext {
  return Object.assign(task.options(), {
    toolCallId,
    progress(data: unknown): void {
      if (task.isOver) return;
      session.emit({ type: 'tool_progress', exchangeId: session.exchangeId, toolCallId, name, progress: asJson(data) });
    },
  });
}

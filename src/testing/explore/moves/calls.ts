import type { AnyEventObject } from 'xstate';
import type { ToolExecutionInput } from '../../../../machines/tool-execution.ts';
import type { ToolUse } from '../../../history/message.ts';
import { errorResult, resultBlock } from '../../../history/tail.ts';
import type { Settlement } from '../../../ledger/tool-outcome.ts';
import { labelOf, type MoveType } from '../../report/move.ts';
import { TOOL_SAYS, withCall } from '../monitor.ts';
import type { Actor } from '../world.ts';
import type { Choice, WorldStep } from '../world-step.ts';
import { HOOK_THREW } from './hooks.ts';

export function inputOf({ input }: Actor): ToolExecutionInput {
  return input as ToolExecutionInput;
}

export function choice(call: ToolUse, type: MoveType, words: string, make: Choice['make']): Choice {
  return { move: { type, words: `${labelOf(call)} ${words}`, toolCallId: call.id }, make };
}

/** Ends a call that had begun, with a result that is the tool's own. */
export function endCall(step: WorldStep, actor: Actor, ending: Omit<Settlement, 'result'>, report = settled): void {
  const { call } = inputOf(actor);
  const { outcome, output, isUncertain } = ending;
  const run = outcome === 'succeeded' ? outcome : 'failed';
  const result = (run === 'failed' ? errorResult : resultBlock)(
    call,
    `${TOOL_SAYS} it ${run}${isUncertain ? ', maybe' : ''}.`,
  );
  step.see(actor.ref, (monitor) =>
    withCall(monitor, call.id, { run, ...(monitor.flight?.id === call.id && { ending: { output, isUncertain } }) }),
  );
  step.send(actor.ref, report({ ...ending, result }));
}

export function failure(call: ToolUse, text: string): Settlement {
  return { outcome: 'failed', result: errorResult(call, text) };
}

export function settled(output: Settlement): AnyEventObject {
  return { type: 'settled', output };
}

export function threw(output: Settlement): AnyEventObject {
  return { type: 'threw', output: { ...output, isUncertain: true }, error: HOOK_THREW };
}

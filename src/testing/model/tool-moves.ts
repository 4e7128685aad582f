import type { AnyEventObject } from 'xstate';
import type { ToolExecutionInput } from '../../../machines/tool-execution.ts';
import { errorResult, resultBlock } from '../../history/mend.ts';
import type { ToolUse } from '../../history/message.ts';
import type { Approval } from '../../ledger/ledger.ts';
import { answeredByLoop } from '../../ledger/tool-outcome.ts';
import { subAgents } from '../../runtime/sub-agent.ts';
import { HOOK_THREW } from './hook-moves.ts';
import { labelOf, type MoveType } from './move.ts';
import { TOOL_SAYS, withCall } from './witness.ts';
import type { Actor, Scene } from './world.ts';
import type { Choice, WorldStep } from './world-step.ts';

/** How the check of a call may end. It has one way, and so takes no move, unless host code has a say in it. */
export function checkMoves(check: Actor, { plan }: Scene): Choice[] {
  const { call } = check.input as ToolExecutionInput;
  const tool = plan.tools.get(call.name);
  const answer = (type: MoveType, words: string, event: AnyEventObject): Choice =>
    choice(call, type, words, (step) => {
      if (event.type === 'checked')
        step.see(check.ref, (witness) => withCall(witness, call.id, { gate: event.proposal && 'gated' }));
      step.answer(check, event);
    });
  if (!tool) return [answer('check.deny', 'is unknown', failed(call, 'There is no such tool.'))];
  const ask = answer('check.ask', 'needs approval', { type: 'checked', proposal: { input: call.input } });
  const pass = answer('check.pass', 'passes its check', { type: 'checked' });
  const { beforeToolCall } = plan.hooks;
  if (!beforeToolCall && typeof tool.needsApproval !== 'function') return [tool.needsApproval ? ask : pass];
  const denial = { type: 'settled', settlement: answeredByLoop(call, 'denied') };
  return [
    ...(tool.needsApproval === true ? [] : [pass]),
    ask,
    ...(beforeToolCall ? [answer('check.deny', 'is denied by a hook', denial)] : []),
    answer('check.throw', 'has its check throw', { ...failed(call, 'Its check threw.'), fault: HOOK_THREW }),
  ];
}

/** How a running call may end. A sub-agent is played from outside: it may ask for one approval before it answers. */
export function toolMoves(run: Actor, scene: Scene): Choice[] {
  const { call } = run.input as ToolExecutionInput;
  const tool = scene.plan.tools.get(call.name);
  const finish = (type: MoveType, words: string, fault?: typeof HOOK_THREW): Choice =>
    choice(call, type, words, (step) => {
      const outcome = type === 'tool.succeed' ? 'succeeded' : 'failed';
      const result = (outcome === 'failed' ? errorResult : resultBlock)(call, `${TOOL_SAYS} it ${words}.`);
      step.see(run.ref, (witness) => withCall(witness, call.id, { gate: undefined, run: outcome }));
      step.answer(run, { type: 'settled', settlement: { outcome, result }, fault });
    });
  const endings = [
    finish('tool.succeed', 'succeeds'),
    finish('tool.fail', 'fails'),
    ...(tool?.timeoutMs === undefined ? [] : [finish('tool.timeout', 'times out')]),
    ...(scene.plan.hooks.afterToolCall ? [finish('tool.hookThrows', 'has afterToolCall throw', HOOK_THREW)] : []),
  ];
  if (!tool || !subAgents.has(tool.run)) return endings;
  const asked = nestedApproval(run, scene);
  if (asked) return asked.decision ? endings : [];
  return [
    ...endings,
    choice(call, 'tool.subAgentAsks', 'asks for an approval', (step) => askFromBelow(step, run, scene)),
  ];
}

/** What a running call does when it is told something. Only a sub-agent heeds a decision or a suspension. */
export function obey(step: WorldStep, run: Actor, scene: Scene, { type }: AnyEventObject): void {
  const { call, index } = run.input as ToolExecutionInput;
  if (type === 'interrupt') step.answer(run, { type: 'stopped' });
  if (type === 'interrupt' || !subAgents.has(scene.plan.tools.get(call.name)?.run as object)) return;
  if (type === 'suspend') step.note(run.ref, { isParking: true });
  if (nestedApproval(run, scene)) step.send(scene.ref, { type: 'subAgent.waiting', index, isWaiting: false });
}

/** What a sub-agent owes its parent unasked: to park, or to say after a resumption that it still waits. */
export function subAgentDuty(run: Actor, scene: Scene): Choice['make'] | undefined {
  if (run.notes.isParking) return (step) => step.answer(run, { type: 'stopped' });
  const asked = nestedApproval(run, scene);
  if (!asked || asked.decision || run.notes.isWaiting) return undefined;
  return (step) => {
    step.note(run.ref, { isWaiting: true });
    step.send(scene.ref, { type: 'subAgent.waiting', index: asked.index, isWaiting: true });
  };
}

function askFromBelow(step: WorldStep, run: Actor, { ref, context }: Scene): void {
  const { call, index } = run.input as ToolExecutionInput;
  const request = { toolCallId: `sub_${call.id}`, name: 'nested', input: {} };
  step.send(ref, { type: 'subAgent.called', call: { ...context.ledger.llmCalls.at(-1), exchangeId: 'sub' } });
  step.send(ref, { type: 'subAgent.asked', index, request });
}

function nestedApproval({ input }: Actor, { context }: Scene): Approval | undefined {
  return context.ledger.round.approvals.find(
    ({ index, nested }) => nested && index === (input as ToolExecutionInput).index,
  );
}

function failed(call: ToolUse, text: string): AnyEventObject {
  return { type: 'settled', settlement: { outcome: 'failed', result: errorResult(call, text) } };
}

function choice(call: ToolUse, type: MoveType, words: string, make: Choice['make']): Choice {
  return { move: { type, words: `${labelOf(call)} ${words}`, toolCallId: call.id }, make };
}

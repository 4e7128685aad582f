import type { AnyEventObject } from 'xstate';
import type { ToolExecutionInput } from '../../../machines/tool-execution.ts';
import { agentBehind } from '../../agent/sub-agent-tool.ts';
import { errorResult, resultBlock } from '../../history/mend.ts';
import type { ToolUse } from '../../history/message.ts';
import type { Approval } from '../../ledger/ledger.ts';
import { answeredByLoop, type Settlement } from '../../ledger/tool-outcome.ts';
import { labelOf, type MoveType } from '../move.ts';
import { HOOK_THREW } from './hook-moves.ts';
import { nestedId, TOOL_SAYS, withCall } from './witness.ts';
import type { Actor, Scene } from './world.ts';
import type { Choice, WorldStep } from './world-step.ts';

export function inputOf({ input }: Actor): ToolExecutionInput {
  return input as ToolExecutionInput;
}

/** How a check of a call may end. It has one way, and so takes no move, unless host code has a say in it. */
export function checkMoves(actor: Actor, { config }: Scene): Choice[] {
  const { ref, notes } = actor;
  const { call } = inputOf(actor);
  const { needsApproval } = config.tools.get(call.name) ?? {};
  const { beforeToolCall } = config.hooks;
  const isFirst = notes.job === 'check';
  const end = (type: MoveType, words: string, event?: AnyEventObject): Choice =>
    choice(call, type, words, (step) => {
      const gate = type === 'check.ask' ? 'gated' : undefined;
      if (isFirst) step.see(ref, (witness) => withCall(witness, call.id, { gate }));
      step.note(ref, { job: event ? undefined : 'checked' });
      if (event) step.send(ref, event);
    });
  const mayPass = !isFirst || needsApproval !== true;
  const mayThrow = beforeToolCall || (isFirst && typeof needsApproval === 'function');
  const mayAsk = isFirst && (mayThrow || needsApproval);
  const choices = [
    mayPass && end('check.pass', isFirst ? 'passes its check' : 'passes its second check'),
    mayAsk && end('check.ask', 'needs approval', { type: 'gated', proposal: { input: call.input } }),
    beforeToolCall && end('check.deny', 'is denied by a hook', settled(answeredByLoop(call, 'denied'))),
    notes.edit !== undefined && end('check.invalid', 'has an invalid input', settled(failure(call, 'Invalid input.'))),
    mayThrow && end('check.throw', 'has its check throw', threw(failure(call, 'Its check threw.'))),
  ];
  return choices.filter((each) => !!each);
}

/** How a running call may end. A sub-agent is played from outside: it may ask for one approval before it answers. */
export function toolMoves(actor: Actor, scene: Scene): Choice[] {
  const { call } = inputOf(actor);
  const { tools, hooks } = scene.config;
  const finish = (type: MoveType, words: string, report = settled): Choice =>
    choice(call, type, words, (step) => {
      const outcome = type === 'tool.succeed' ? 'succeeded' : 'failed';
      const result = (outcome === 'failed' ? errorResult : resultBlock)(call, `${TOOL_SAYS} it ${words}.`);
      step.see(actor.ref, (witness) => withCall(witness, call.id, { run: outcome }));
      step.send(actor.ref, report({ outcome, result }));
    });
  const timeouts = tools.get(call.name)?.timeoutMs === undefined ? [] : [finish('tool.timeout', 'times out')];
  if (actor.notes.isWaiting) return timeouts;
  const mayAsk = isSubAgent(actor, scene) && !nestedApproval(actor, scene);
  return [
    finish('tool.succeed', 'succeeds'),
    finish('tool.fail', 'fails'),
    ...timeouts,
    ...(hooks.afterToolCall ? [finish('tool.hookThrows', 'has afterToolCall throw', threw)] : []),
    ...(mayAsk ? [choice(call, 'tool.subAgentAsks', 'asks for an approval', (step) => ask(step, actor, scene))] : []),
  ];
}

export function isSubAgent(actor: Actor, { config }: Scene): boolean {
  return agentBehind(config.tools.get(inputOf(actor).call.name)?.run) !== undefined;
}

/** A sub-agent that is resumed asks again, unless it has its decision. */
export function resumeSubAgent(step: WorldStep, actor: Actor, scene: Scene): void {
  const asked = nestedApproval(actor, scene);
  if (asked && !asked.decision) putRequest(step, actor, scene);
}

export function wakeSubAgent(step: WorldStep, actor: Actor, { ref }: Scene): void {
  if (!actor.notes.isWaiting) return;
  step.note(actor.ref, { isWaiting: undefined });
  step.send(ref, { type: 'subAgent.waiting', index: inputOf(actor).index, isWaiting: false });
}

function ask(step: WorldStep, actor: Actor, scene: Scene): void {
  const id = nestedId(inputOf(actor).call.id);
  const call = { ...scene.context.ledger.llmCalls.at(-1), exchangeId: 'sub' };
  step.send(scene.ref, { type: 'subAgent.called', call, callIds: [id] });
  step.see(scene.ref, (witness) => withCall(witness, id, { gate: 'asked' }));
  putRequest(step, actor, scene);
}

/** The Exchange or its host may answer the request, or stop the sub-agent, before it has said that it waits. */
function putRequest(step: WorldStep, actor: Actor, { ref }: Scene): void {
  const { call, index } = inputOf(actor);
  const request = { toolCallId: nestedId(call.id), name: 'nested', input: {}, rawInput: {} };
  step.note(actor.ref, { isWaiting: true });
  step.send(ref, { type: 'subAgent.asked', index, request });
  if (step.nodes.get(actor.ref)?.notes.isWaiting) step.send(ref, { type: 'subAgent.waiting', index, isWaiting: true });
}

function nestedApproval(actor: Actor, { context }: Scene): Approval | undefined {
  return context.ledger.round.approvals.find(({ index, nested }) => nested && index === inputOf(actor).index);
}

export function failure(call: ToolUse, text: string): Settlement {
  return { outcome: 'failed', result: errorResult(call, text) };
}

function settled(output: Settlement): AnyEventObject {
  return { type: 'settled', output };
}

function threw(output: Settlement): AnyEventObject {
  return { type: 'threw', output, error: HOOK_THREW };
}

function choice(call: ToolUse, type: MoveType, words: string, make: Choice['make']): Choice {
  return { move: { type, words: `${labelOf(call)} ${words}`, toolCallId: call.id }, make };
}

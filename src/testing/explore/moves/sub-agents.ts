import type { AnyEventObject } from 'xstate';
import { requestOf } from '../../../ledger/ledger.ts';
import type { ProvidedResult } from '../../../ledger/result.ts';
import type { AgentConfig } from '../../../runtime/config.ts';
import { gateOf } from '../../values/approval.ts';
import { nestedId, withCall } from '../monitor.ts';
import { subAgentOf, toolsBelow } from '../played-values.ts';
import type { Actor, ExchangeView } from '../world.ts';
import type { Choice, WorldStep } from '../world-step.ts';
import { choice, endCall, inputOf } from './calls.ts';
import { HOOK_THREW } from './hooks.ts';

/** What a sub-agent asks of the host, before it has its id. */
interface Ask {
  type: 'subAgent.asked' | 'subAgent.awaits';
  request: { name: string; input: unknown; rawInput?: unknown };
}

/** A sub-agent is played from outside. Before it answers it may ask for one thing, or be stopped by its parent's `stopWhen`. */
export function subAgentMoves(actor: Actor, view: ExchangeView): Choice[] {
  const { call } = inputOf(actor);
  const { config, monitor } = view;
  if (!subAgentOf(config.tools.get(call.name))?.tools.size) return [];
  const asks = monitor.calls[nestedId(call.id)] ? [] : nestedAsksOf(view, call.name);
  const asking = asks.map(({ type, request }) => {
    const isApproval = type === 'subAgent.asked';
    const hasTwin = asks.filter((each) => each.type === type).length > 1;
    const words = `asks for ${isApproval ? 'an approval' : 'a result'}${hasTwin ? ` of ${request.name} with ${JSON.stringify(request.input)}` : ''}`;
    return choice(call, isApproval ? 'tool.subAgentAsks' : 'tool.subAgentAwaits', words, (step) => {
      const toolCallId = nestedId(call.id);
      const record = { ...view.context.ledger.llmCalls.at(-1), exchangeId: 'sub' };
      step.send(view.ref, { type: 'subAgent.called', call: record, callIds: [toolCallId] });
      step.see(view.ref, (seen) => withCall(seen, toolCallId, isApproval ? { gate: 'asked' } : { wait: 'asked' }));
      putRequest(step, actor, view, { type, request: { toolCallId, ...request } });
    });
  });
  if (!config.stopWhen) return asking;
  return [
    ...asking,
    choice(call, 'tool.subAgentStops', 'is stopped by stopWhen', (step) => {
      step.see(view.ref, (seen) => ({ ...seen, isToldToStop: true }));
      step.send(view.ref, { type: 'subAgent.stopped' });
      endCall(step, actor, { outcome: 'failed' });
    }),
    choice(call, 'tool.subAgentFaults', 'has stopWhen throw', (step) =>
      step.send(view.ref, { type: 'fault', error: HOOK_THREW }),
    ),
  ];
}

/** The requests that a sub-agent may make, and those below it. */
export function nestedAsksOf({ config, values }: Pick<ExchangeView, 'config' | 'values'>, name: string): Ask[] {
  const below = subAgentOf(config.tools.get(name));
  const isChecked = below?.hooks.beforeToolCall !== undefined;
  return [...(below?.tools.values() ?? [])].flatMap((tool) => {
    const inputs = tool.needsApproval || isChecked || !tool.run ? values.inputsOf(tool.name, tool, true, 1) : [];
    const own = inputs.flatMap(({ raw, parsed: input }): Ask[] => {
      const gate = gateOf(tool, input);
      const approval: Ask = { type: 'subAgent.asked', request: { name: tool.name, input, rawInput: raw } };
      const result: Ask = { type: 'subAgent.awaits', request: { name: tool.name, input } };
      return [...(isChecked || gate !== false ? [approval] : []), ...(tool.run ? [] : [result])];
    });
    return [...own, ...nestedAsksOf({ config: below as AgentConfig, values }, tool.name)];
  });
}

/** A sub-agent that is resumed asks again, unless it has its decision or a result to judge. */
export function resumeSubAgent(step: WorldStep, actor: Actor, view: ExchangeView): void {
  const { approvals, awaited } = view.context.ledger.round;
  const isOurs = ({ index, nested }: { index: number; nested?: true }): boolean =>
    nested === true && index === inputOf(actor).index;
  const [asked, waiting] = [approvals.find(isOurs), awaited.find(isOurs)];
  if (asked && !asked.decision) putRequest(step, actor, view, { type: 'subAgent.asked', request: requestOf(asked) });
  if (waiting && !actor.notes.offers)
    putRequest(step, actor, view, { type: 'subAgent.awaits', request: { ...waiting.request } });
}

export function wakeSubAgent(step: WorldStep, actor: Actor, view: ExchangeView): void {
  if (actor.notes.isWaiting) setWaiting(step, actor, view, false);
}

/** The sub-agent wakes to judge a result, tells its parent the verdict, and waits again if it has none left. */
export function judgeBelow(step: WorldStep, actor: Actor, view: ExchangeView, result: ProvidedResult): void {
  const { toolCallId } = result;
  const { config, context, values } = view;
  const name = context.ledger.round.awaited.find(({ request }) => request.toolCallId === toolCallId)?.request.name;
  if (name === undefined) return;
  wakeSubAgent(step, actor, view);
  const tool = toolsBelow(subAgentOf(config.tools.get(inputOf(actor).call.name))).find((each) => each.name === name);
  const { problem } = values.judge(tool, result);
  if (problem === undefined) step.see(view.ref, (monitor) => withCall(monitor, toolCallId, { wait: 'over' }));
  step.send(view.ref, {
    type: 'result.judged',
    toolCallId,
    verdict: problem === undefined ? 'taken' : 'invalid',
    problem,
  });
  if (problem !== undefined && actor.notes.offers?.length === 1) setWaiting(step, actor, view, true);
}

/** The Exchange or its host may answer the request, or stop the sub-agent, before it has said that it waits. */
function putRequest(step: WorldStep, actor: Actor, view: ExchangeView, event: AnyEventObject): void {
  step.note(actor.ref, { isWaiting: true });
  step.send(view.ref, { ...event, index: inputOf(actor).index });
  if (step.tree.get(actor.ref)?.notes.isWaiting) setWaiting(step, actor, view, true);
}

function setWaiting(step: WorldStep, actor: Actor, { ref }: ExchangeView, isWaiting: boolean): void {
  step.note(actor.ref, { isWaiting: isWaiting || undefined });
  step.send(ref, { type: 'subAgent.waiting', index: inputOf(actor).index, isWaiting });
}

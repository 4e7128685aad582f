import { isGoverned } from '../../../runtime/config.ts';
import type { Actor, ExchangeView } from '../world.ts';
import type { WorldStep } from '../world-step.ts';
import { endCall, inputOf } from './calls.ts';
import { judgeBelow } from './sub-agents.ts';

/** Whether a call, or the sub-agent that it runs, has a result from outside to judge, and is ready to. */
export function hasResultToJudge({ notes: { offers, job, provided } }: Actor): boolean {
  return offers !== undefined && !provided && (job === 'wait' || job === 'run');
}

/** Holds the oldest result that was provided for a call to its tool's schema. */
export function judgeResult(step: WorldStep, actor: Actor, view: ExchangeView): void {
  const { config, values } = view;
  const { call } = inputOf(actor);
  const [result, ...later] = actor.notes.offers ?? [];
  if (!result) return;
  step.note(actor.ref, { offers: later.length > 0 ? later : undefined });
  if (actor.notes.job === 'run') {
    judgeBelow(step, actor, view, result);
    return;
  }
  const parsed = values.judge(config.tools.get(call.name), result);
  if (parsed.problem !== undefined) {
    step.send(actor.ref, { type: 'invalid', problem: parsed.problem });
    return;
  }
  const isError = result.error !== undefined;
  const output = !isError && isGoverned(config, call.name) ? parsed.value : undefined;
  const provided = { outcome: isError ? 'failed' : 'succeeded', output, isProvided: true } as const;
  if (config.hooks.afterToolCall) step.note(actor.ref, { provided });
  else endCall(step, actor, provided);
}

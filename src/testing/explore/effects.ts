import type { LlmCallInput } from '../../api/report.ts';
import { RequestWriter } from '../../api/request.ts';
import { answeredByLoop } from '../../ledger/tool-outcome.ts';
import { labelOf } from '../report/move.ts';
import { violate } from './invariants.ts';
import { afterRequest, afterToolStart } from './monitor.ts';
import { cancelStream } from './moves/api.ts';
import { failure, inputOf } from './moves/calls.ts';
import { checkMoves } from './moves/checks.ts';
import { open, openingOf } from './moves/process.ts';
import { hasResultToJudge, judgeResult } from './moves/results.ts';
import { resumeSubAgent, wakeSubAgent } from './moves/sub-agents.ts';
import { subAgentOf } from './played-values.ts';
import { type Actor, type ExchangeView, isOutOfBounds, type Model, viewsIn } from './world.ts';
import type { Choice, Effect, WorldStep } from './world-step.ts';

/** The model's stand-ins for the runtime's actions, by the names that the charts give them. */
export const EFFECTS: Readonly<Record<string, Effect>> = {
  sendRequest: (step, { ref }) => step.note(ref, { job: 'request' }),
  cancelRequest: cancelStream,
  checkCall(step, actor, { config }) {
    const { ref } = actor;
    const { call, proposal, isAwaited } = inputOf(actor);
    if (isAwaited) step.note(ref, { job: 'checked', found: { wait: {} } });
    else if (proposal) step.send(ref, { type: 'gated', proposal });
    else if (config.tools.has(call.name)) step.note(ref, { job: 'check' });
    else step.send(ref, { type: 'settled', output: failure(call, 'There is no such tool.') });
  },
  askExchange: (step, { ref }, _, { proposal }) => step.note(ref, { job: 'checked', found: { proposal } }),
  keepDecision: (step, { ref }, _, { decision }) => step.note(ref, { edit: decision.input }),
  recheckCall(step, { ref }) {
    step.checkStart(ref, 'A second check');
    step.note(ref, { job: 'recheck' });
  },
  runTool(step, actor) {
    const label = labelOf(inputOf(actor).call);
    step.checkStart(actor.ref, label);
    if (actor.notes.job !== 'reported')
      violate('approval', `${label} was started before it had passed its last check.`);
    step.note(actor.ref, { job: 'start' });
  },
  awaitResult(step, actor, { config, monitor }) {
    const { call, isAwaited } = inputOf(actor);
    // To ask for a result is to start the call, and needs the same approval.
    if (!isAwaited) afterToolStart(monitor, call, config, actor.notes.edit);
    step.note(actor.ref, { job: 'wait' });
  },
  judgeResult: (step, { ref, notes: { offers = [] } }, _, { result }) =>
    step.note(ref, { offers: [...offers, result] }),
  tellSubAgent(step, actor, view, { type }) {
    wakeSubAgent(step, actor, view);
    if (type === 'suspend' && subAgentOf(view.config.tools.get(inputOf(actor).call.name)))
      step.send(actor.ref, { type: 'xstate.done.actor.subAgent' });
  },
  endWithSubAgent: (step, { ref }) => step.send(ref, { type: 'stopped', output: 'parked' }),
  stopTool(step, actor, view) {
    const { job } = actor.notes;
    const { call, hasStartedBefore } = inputOf(actor);
    step.note(actor.ref, { job: undefined });
    wakeSubAgent(step, actor, view);
    const output = job === 'run' || hasStartedBefore ? null : answeredByLoop(call, 'not_run');
    if (job === 'start' || job === 'run') step.send(actor.ref, { type: 'stopped', output });
  },
};

type InternalStep = Choice['make'] | undefined;

/**
 * What happens before any other event can, and so is no move. First comes all that waits for nothing outside the
 * process. Then the store answers, and the effects that were waiting for it begin.
 */
export function nextInternalStep(step: WorldStep, model: Model): InternalStep {
  if (isOutOfBounds(step, model)) return undefined;
  const { disk, tree } = step;
  for (const { ref, notes } of model.openByOutcomes ? tree.values() : []) {
    const opened = notes.opening && model.openByOutcomes?.(ref, notes.opening);
    if (!opened) continue;
    return () => {
      step.note(ref, { opening: undefined, finish: opened.finish });
      step.pass(ref, opened.segment);
    };
  }
  const actors = viewsIn(tree);
  for (const [actor, view] of actors) {
    if (!disk && actor.snapshot?.value === 'opening') return () => open(step, view, openingOf(view), model.approver);
    const { job } = actor.notes;
    const [only, other] = job === 'check' || job === 'recheck' ? checkMoves(actor, view) : [];
    if (only && !other) return only.make;
    if (hasResultToJudge(actor)) return () => judgeResult(step, actor, view);
  }
  const checked = actors.find(([{ notes }]) => notes.job === 'checked');
  if (checked) return () => reportChecks(step, checked[1]);
  const stored = disk?.nextInternalStep(step);
  if (stored || disk?.isLost) return stored;
  for (const [actor, view] of actors) {
    if (actor.src === 'flushStore' && !disk) return () => step.answer(actor, { type: 'flushed' });
    if (actor.notes.job === 'request') return () => beginRequest(step, actor, view);
    if (actor.notes.job === 'start') return () => beginTool(step, actor, view);
  }
  return undefined;
}

function reportChecks(step: WorldStep, { ref }: ExchangeView): void {
  const checked = step.workOf(ref).filter(({ notes }) => notes.job === 'checked');
  const calls = checked.map(({ ref, notes: { found } }) => ({ id: Number(ref.id), ...found }));
  for (const { ref, notes } of checked)
    step.note(ref, { job: notes.found?.proposal ? undefined : 'reported', found: undefined });
  step.send(ref, { type: 'tools.checked', calls });
}

function beginRequest(step: WorldStep, { ref, input }: Actor, view: ExchangeView): void {
  const { config, context } = view;
  const { ledger } = context;
  const asked = input as LlmCallInput;
  checkNoFault(view, 'A request');
  // Only a brief adds to a request, and writing each of the others would slow the search.
  const writer = ledger.brief ? new RequestWriter(config.request, config.prefix) : undefined;
  writer?.write(asked, ledger);
  const briefing = writer?.briefing ?? [];
  step.see(ref, (monitor) => afterRequest(monitor, asked, ledger, briefing, context.settings.asksForBrief));
  step.note(ref, { job: 'stream', briefing });
  step.requests.push(view);
}

function checkNoFault({ context: { ledger } }: ExchangeView, what: string): void {
  if (ledger.fault) violate('abort', `${what} started after a fault.`);
}

function beginTool(step: WorldStep, actor: Actor, view: ExchangeView): void {
  const { call } = inputOf(actor);
  checkNoFault(view, labelOf(call));
  step.see(actor.ref, (monitor) => afterToolStart(monitor, call, view.config, actor.notes.edit));
  step.note(actor.ref, { job: 'run' });
  step.began.push(call.id);
  resumeSubAgent(step, actor, view);
}

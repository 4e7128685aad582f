import type { LlmCallInput } from '../../api/report.ts';
import { RequestWriter } from '../../api/request.ts';
import { answeredByLoop } from '../../ledger/tool-outcome.ts';
import { labelOf } from '../move.ts';
import { cancelStream } from './api-moves.ts';
import { failure, inputOf } from './calls.ts';
import { checkMoves } from './check-moves.ts';
import { breach } from './invariants.ts';
import { open, STORE_FAULT } from './process-moves.ts';
import { hasResultToJudge, judgeResult } from './result-moves.ts';
import { resumeSubAgent, wakeSubAgent } from './sub-agent-moves.ts';
import { subAgentOf } from './values.ts';
import { afterRequest, afterToolStart } from './witness.ts';
import { type Actor, isOutOfBounds, type Model, rootOf, type Scene, scenesIn } from './world.ts';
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
    if (actor.notes.job !== 'reported') breach('approval', `${label} was started before it had passed its last check.`);
    step.note(actor.ref, { job: 'start' });
  },
  awaitResult(step, actor, { config, witness }) {
    const { call, isAwaited } = inputOf(actor);
    // To ask for a result is to start the call, and takes the same leave.
    if (!isAwaited) afterToolStart(witness, call, config, actor.notes.edit);
    step.note(actor.ref, { job: 'wait' });
  },
  judgeResult: (step, { ref, notes: { offers = [] } }, _, { result }) =>
    step.note(ref, { offers: [...offers, result] }),
  tellSubAgent(step, actor, scene, { type }) {
    wakeSubAgent(step, actor, scene);
    if (type === 'suspend' && subAgentOf(scene.config.tools.get(inputOf(actor).call.name)))
      step.send(actor.ref, { type: 'xstate.done.actor.subAgent' });
  },
  endWithSubAgent: (step, { ref }) => step.send(ref, { type: 'stopped', output: 'parked' }),
  stopTool(step, actor, scene) {
    const { job } = actor.notes;
    const { call, hasStartedBefore } = inputOf(actor);
    step.note(actor.ref, { job: undefined });
    wakeSubAgent(step, actor, scene);
    const output = job === 'run' || hasStartedBefore ? null : answeredByLoop(call, 'not_run');
    if (job === 'start' || job === 'run') step.send(actor.ref, { type: 'stopped', output });
  },
};

type Duty = Choice['make'] | undefined;

/**
 * What happens before any other event can, and so is no move. First comes all that waits for nothing outside the
 * process. Then the store answers, and the effects that were waiting for it begin.
 */
export function nextDuty(step: WorldStep, model: Model): Duty {
  if (isOutOfBounds(step, model)) return undefined;
  const { disk, tree } = step;
  for (const { ref, notes } of model.standIn ? tree.values() : []) {
    const opened = notes.opening && model.standIn?.(ref, notes.opening);
    if (!opened) continue;
    return () => {
      step.note(ref, { opening: undefined, finish: opened.finish });
      step.pass(ref, opened.passage);
    };
  }
  const actors = scenesIn(tree);
  for (const [actor, scene] of actors) {
    if (!disk && actor.snapshot?.value === 'opening') return () => open(step, scene, model);
    const { job } = actor.notes;
    const [only, other] = job === 'check' || job === 'recheck' ? checkMoves(actor, scene) : [];
    if (only && !other) return only.make;
    if (hasResultToJudge(actor)) return () => judgeResult(step, actor, scene);
  }
  const checked = actors.find(([{ notes }]) => notes.job === 'checked');
  if (checked) return () => reportChecks(step, checked[1]);
  if (disk?.health === 'failing') {
    return () => {
      step.disk = { ...disk, health: 'failed' };
      step.send(rootOf(tree).ref, STORE_FAULT);
    };
  }
  const isLost = disk?.health === 'failed';
  for (const [actor, scene] of actors) {
    if (actor.src === 'flushStore' && !disk?.isClosing)
      return () => step.answer(actor, isLost ? STORE_FAULT : { type: 'flushed' });
    if (actor.notes.job === 'request' && !isLost) return () => beginRequest(step, actor, scene);
    if (actor.notes.job === 'start' && !isLost) return () => beginTool(step, actor, scene);
  }
  return undefined;
}

function reportChecks(step: WorldStep, { ref }: Scene): void {
  const checked = step.workOf(ref).filter(({ notes }) => notes.job === 'checked');
  const calls = checked.map(({ ref, notes: { found } }) => ({ id: Number(ref.id), ...found }));
  for (const { ref, notes } of checked)
    step.note(ref, { job: notes.found?.proposal ? undefined : 'reported', found: undefined });
  step.send(ref, { type: 'tools.checked', calls });
}

function beginRequest(step: WorldStep, { ref, input }: Actor, scene: Scene): void {
  const { config, context } = scene;
  const { ledger } = context;
  const asked = input as LlmCallInput;
  checkNoFault(scene, 'A request');
  // Only a brief adds to a request, and writing each of the others would slow the search.
  const writer = ledger.brief ? new RequestWriter(config.request, config.prefix) : undefined;
  writer?.write(asked, ledger);
  const briefing = writer?.briefing ?? [];
  step.see(ref, (witness) => afterRequest(witness, asked, ledger, briefing, context.settings.asksForBrief));
  step.note(ref, { job: 'stream', briefing });
  step.requests.push(scene);
}

function checkNoFault({ context: { ledger } }: Scene, what: string): void {
  if (ledger.fault) breach('abort', `${what} started after a fault.`);
}

function beginTool(step: WorldStep, actor: Actor, scene: Scene): void {
  const { call } = inputOf(actor);
  checkNoFault(scene, labelOf(call));
  step.see(actor.ref, (witness) => afterToolStart(witness, call, scene.config, actor.notes.edit));
  step.note(actor.ref, { job: 'run' });
  step.began.push(call.id);
  resumeSubAgent(step, actor, scene);
}

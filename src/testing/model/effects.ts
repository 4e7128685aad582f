import { answeredByLoop } from '../../ledger/tool-outcome.ts';
import type { LlmCallInput } from '../../model/report.ts';
import { labelOf } from '../move.ts';
import { cancelStream } from './api-moves.ts';
import { breach } from './invariants.ts';
import { open, STORE_FAULT } from './process-moves.ts';
import { checkMoves, failure, inputOf, isSubAgent, resumeSubAgent, wakeSubAgent } from './tool-moves.ts';
import { afterRequest, afterToolStart } from './witness.ts';
import { type Actor, isOutOfBounds, type Model, rootOf, type Scene, scenesIn } from './world.ts';
import type { Choice, Effect, WorldStep } from './world-step.ts';

/** The model's stand-ins for the runtime's actions, by the names that the charts give them. */
export const EFFECTS: Readonly<Record<string, Effect>> = {
  sendRequest: (step, { ref }) => step.note(ref, { job: 'request' }),
  cancelRequest: cancelStream,
  checkCall(step, actor, { config }) {
    const { ref } = actor;
    const { call, proposal } = inputOf(actor);
    if (proposal) step.send(ref, { type: 'gated', proposal });
    else if (config.tools.has(call.name)) step.note(ref, { job: 'check' });
    else step.send(ref, { type: 'settled', output: failure(call, 'There is no such tool.') });
  },
  askExchange: (step, { ref }, _, { proposal }) => step.note(ref, { job: 'checked', proposal }),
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
  tellSubAgent(step, actor, scene, { type }) {
    wakeSubAgent(step, actor, scene);
    if (type === 'suspend' && isSubAgent(actor, scene)) step.send(actor.ref, { type: 'xstate.done.actor.subAgent' });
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
  const { disk, nodes } = step;
  const actors = scenesIn(nodes);
  for (const [actor, scene] of actors) {
    if (!disk && actor.snapshot?.value === 'opening') return () => open(step, scene, model);
    const { job } = actor.notes;
    const [only, other] = job === 'check' || job === 'recheck' ? checkMoves(actor, scene) : [];
    if (only && !other) return only.make;
  }
  const checked = actors.find(([{ notes }]) => notes.job === 'checked');
  if (checked) return () => reportChecks(step, checked[1]);
  if (disk?.health === 'failing') {
    return () => {
      step.disk = { ...disk, health: 'failed' };
      step.send(rootOf(nodes).ref, STORE_FAULT);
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
  const calls = checked.map(({ ref, notes: { proposal } }) => ({ id: Number(ref.id), proposal }));
  for (const { ref, notes } of checked)
    step.note(ref, { job: notes.proposal ? undefined : 'reported', proposal: undefined });
  step.send(ref, { type: 'tools.checked', calls });
}

function beginRequest(step: WorldStep, { ref, input }: Actor, { context }: Scene): void {
  step.see(ref, (witness) => afterRequest(witness, input as LlmCallInput, context.ledger));
  step.note(ref, { job: 'stream' });
  step.began.push('request');
}

function beginTool(step: WorldStep, actor: Actor, scene: Scene): void {
  const { call } = inputOf(actor);
  step.see(actor.ref, (witness) => afterToolStart(witness, call, scene.config.tools.get(call.name), actor.notes.edit));
  step.note(actor.ref, { job: 'run' });
  step.began.push(call.id);
  resumeSubAgent(step, actor, scene);
}

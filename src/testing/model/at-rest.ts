import type { AnyMachineSnapshot } from 'xstate';
import { labelOf } from '../move.ts';
import { Breach, breach } from './invariants.ts';
import { ledgerKey } from './state-key.ts';
import { inputOf } from './tool-moves.ts';
import { activeExchanges, type Model, rootOf, type Scene, sceneOf } from './world.ts';
import type { WorldStep } from './world-step.ts';

/** Checks the invariants that hold between moves, and not in the middle of one. */
export function checkAtRest(step: WorldStep, { invariants }: Model): void {
  for (const { ref, snapshot } of activeExchanges(step.nodes))
    checkExchange(step, sceneOf(step.nodes, ref) as Scene, snapshot as AnyMachineSnapshot);
  const { snapshot } = rootOf(step.nodes);
  for (const [name, holds] of Object.entries(invariants)) {
    if (!holds(snapshot)) throw new Breach(name, `The machine is in ${JSON.stringify(snapshot.value)}.`);
  }
}

function checkExchange(step: WorldStep, { ref, config, witness, context }: Scene, snapshot: AnyMachineSnapshot): void {
  const work = step.workOf(ref);
  if (witness.stop === 'abort' && work[0]) breach('abort', `${work[0].path} is still active.`);

  const running = work.flatMap((actor) => (actor.notes.job === 'run' ? inputOf(actor).call : []));
  const working = running.length - work.filter(({ notes }) => notes.isWaiting).length;
  const isExclusive = running.some(({ name }) => config.tools.get(name)?.exclusive);
  if (isExclusive ? running.length > 1 : working > config.settings.maxConcurrentTools)
    breach('overlap', `${running.map(labelOf).join(' and ')} run together.`);

  const isRunning = snapshot.matches('running');
  const waiting = Object.keys(witness.calls).find((id) => witness.calls[id]?.gate === 'asked');
  const isAwaited = waiting !== undefined && isRunning && !snapshot.hasTag('stopping');
  if (isAwaited !== snapshot.hasTag('awaitingApproval'))
    breach('awaiting', isAwaited ? `${waiting} waits, and the tag is missing.` : 'It holds, and no call waits.');

  const { log, health } = step.disk ?? {};
  if (log && health !== 'failed' && isRunning && ledgerKey(log, true) !== ledgerKey(context.ledger, true))
    breach('log', 'The chart knows something that its facts do not say.');
}

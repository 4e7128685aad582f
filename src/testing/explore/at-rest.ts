import type { AnyMachineSnapshot } from 'xstate';
import { canonical } from '../../json/text.ts';
import { messageOf } from '../../thrown.ts';
import { labelOf } from '../move.ts';
import { lookAt } from './actor-tree.ts';
import { inputOf } from './calls.ts';
import { Breach, breach } from './invariants.ts';
import { ledgerKey } from './state-key.ts';
import { OptionError } from './values.ts';
import { nestedId } from './witness.ts';
import { type Actor, activeExchanges, type Model, rootOf, type Scene, sceneOf } from './world.ts';
import type { WorldStep } from './world-step.ts';

/** Checks the invariants that hold between moves, and not in the middle of one. */
export function checkAtRest(step: WorldStep, { invariants }: Model): void {
  for (const { ref, snapshot } of activeExchanges(step.tree))
    if (snapshot) checkExchange(step, sceneOf(step.tree, ref) as Scene, snapshot);
  const { snapshot } = rootOf(step.tree);
  lookAt(step);
  for (const [name, holds] of Object.entries(invariants)) {
    let [verdict, cause]: unknown[] = [];
    try {
      verdict = holds(snapshot);
    } catch (error) {
      cause = error;
    }
    if (verdict instanceof Promise) {
      verdict.catch(() => {});
      throw new OptionError(
        `exploreMachine: the invariant ${JSON.stringify(name)} gave a promise. It must answer at once, so take out \`async\`.`,
      );
    }
    if (verdict) continue;
    const threw = cause === undefined ? '' : ` The invariant threw: ${messageOf(cause)}`;
    throw new Breach(name, `The machine is in ${JSON.stringify(snapshot.value)}.${threw}`, { cause });
  }
}

function checkExchange(step: WorldStep, { ref, config, witness, context }: Scene, snapshot: AnyMachineSnapshot): void {
  const work = step.workOf(ref);
  if (witness.stop === 'abort' && work[0]) breach('abort', `${work[0].path} is still active.`);

  const running = work.flatMap((actor) => (actor.notes.job === 'run' ? inputOf(actor).call : []));
  // A sub-agent that a result wakes does not wait for a place, since its deadline would run on meanwhile.
  const isUncounted = (actor: Actor): boolean =>
    actor.notes.job === 'run' &&
    (actor.notes.isWaiting || witness.calls[nestedId(inputOf(actor).call.id)]?.wait === 'over');
  const working = running.length - work.filter(isUncounted).length;
  const isExclusive = running.some(({ name }) => config.tools.get(name)?.exclusive);
  if (isExclusive ? running.length > 1 : working > config.settings.maxConcurrentTools)
    breach('overlap', `${running.map(labelOf).join(' and ')} run together.`);

  const isRunning = snapshot.matches('running');
  const isAtWork = isRunning && !snapshot.hasTag('stopping');
  const calls = isAtWork ? Object.entries(witness.calls) : [];
  const [asked] = calls.find(([, { gate }]) => gate === 'asked') ?? [];
  const [given] = calls.find(([, { wait }]) => wait === 'given') ?? [];
  // An approval comes first: while one is awaited, that is all that the tags say.
  const [awaited] = calls.find(([, { wait }]) => !asked && (wait === 'asked' || wait === 'given')) ?? [];
  for (const [tag, id] of [
    ['awaitingApproval', asked],
    ['awaitingResult', awaited],
  ] as const) {
    if ((id !== undefined) !== snapshot.hasTag(tag))
      breach('awaiting', id ? `${id} waits, and the tag ${tag} is missing.` : `${tag} holds, and no call waits.`);
  }
  const isReady = work.some(
    (actor) => actor.notes.job === 'wait' && !actor.notes.provided && inputOf(actor).call.id === given,
  );
  if (isReady) breach('result', `${given} was given a valid result, and still waits.`);
  if (isRunning && witness.workflow && canonical(witness.workflow) !== canonical(context.ledger.workflow))
    breach('workflow', `The chart has it in ${JSON.stringify(context.ledger.workflow?.value)}, and has told nobody.`);

  const { log, health } = step.disk ?? {};
  if (log && health !== 'failed' && isRunning && ledgerKey(log, true) !== ledgerKey(context.ledger, true))
    breach('log', 'The chart knows something that its facts do not say.');
}

import type { AnyMachineSnapshot } from 'xstate';
import { canonical } from '../../json/text.ts';
import { messageOf } from '../../thrown.ts';
import { labelOf } from '../report/move.ts';
import { lookAt } from './actor-tree.ts';
import { Violation, violate } from './invariants.ts';
import { nestedId } from './monitor.ts';
import { inputOf } from './moves/calls.ts';
import { OptionError } from './played-values.ts';
import { type Actor, activeExchanges, type ExchangeView, type Model, rootOf, viewOf } from './world.ts';
import type { WorldStep } from './world-step.ts';

/** Checks the invariants that hold between moves, and not in the middle of one. */
export function checkAtRest(step: WorldStep, { invariants, values }: Model): void {
  for (const { ref, snapshot } of activeExchanges(step.tree))
    if (snapshot) checkExchange(step, viewOf(step.tree, ref) as ExchangeView, snapshot);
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
    const { limits } = values.dictionary;
    if (verdict && limits.wants(holds))
      limits.probe(holds, snapshot.context, (context) => holds({ ...snapshot, context }));
    if (verdict) continue;
    const threw = cause === undefined ? '' : ` The invariant threw: ${messageOf(cause)}`;
    throw new Violation(name, `The machine is in ${JSON.stringify(snapshot.value)}.${threw}`, { cause });
  }
}

function checkExchange(
  step: WorldStep,
  { ref, config, monitor, context }: ExchangeView,
  snapshot: AnyMachineSnapshot,
): void {
  const work = step.workOf(ref);
  if (monitor.stop === 'abort' && work[0]) violate('abort', `${work[0].path} is still active.`);

  const running = work.flatMap((actor) => (actor.notes.job === 'run' ? inputOf(actor).call : []));
  // A sub-agent that a result wakes does not wait for a place, since its deadline would run on meanwhile.
  const isUncounted = (actor: Actor): boolean =>
    actor.notes.job === 'run' &&
    (actor.notes.isWaiting || monitor.calls[nestedId(inputOf(actor).call.id)]?.wait === 'over');
  const working = running.length - work.filter(isUncounted).length;
  const isExclusive = running.some(({ name }) => config.tools.get(name)?.exclusive);
  if (isExclusive ? running.length > 1 : working > config.settings.maxConcurrentTools)
    violate('overlap', `${running.map(labelOf).join(' and ')} run together.`);

  const isRunning = snapshot.matches('running');
  const isAtWork = isRunning && !snapshot.hasTag('stopping');
  const calls = isAtWork ? Object.entries(monitor.calls) : [];
  const [asked] = calls.find(([, { gate }]) => gate === 'asked') ?? [];
  const [given] = calls.find(([, { wait }]) => wait === 'given') ?? [];
  // An approval comes first: while one is awaited, that is all that the tags say.
  const [awaited] = calls.find(([, { wait }]) => !asked && (wait === 'asked' || wait === 'given')) ?? [];
  for (const [tag, id] of [
    ['awaitingApproval', asked],
    ['awaitingResult', awaited],
  ] as const) {
    if ((id !== undefined) !== snapshot.hasTag(tag))
      violate('awaiting', id ? `${id} waits, and the tag ${tag} is missing.` : `${tag} holds, and no call waits.`);
  }
  const isReady = work.some(
    (actor) => actor.notes.job === 'wait' && !actor.notes.provided && inputOf(actor).call.id === given,
  );
  if (isReady) violate('result', `${given} was given a valid result, and still waits.`);
  if (isRunning && monitor.workflow && canonical(monitor.workflow) !== canonical(context.ledger.workflow))
    violate('workflow', `The chart has it in ${JSON.stringify(context.ledger.workflow?.value)}, and has told nobody.`);
}

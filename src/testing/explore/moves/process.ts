import type { AnyActorRef } from 'xstate';
import type { Approver, Opened } from '../../../../machines/exchange/context.ts';
import { emptyLedger } from '../../../ledger/ledger.ts';
import type { PersistedExchange } from '../../../runtime/snapshot.ts';
import { type Opening, requestFrom } from '../../../runtime/start-request.ts';
import type { Move } from '../../report/move.ts';
import { afterRestore } from '../monitor.ts';
import { openingFrom } from '../stored-machine.ts';
import { type Actor, activeExchanges, type ExchangeView, type Model, type World } from '../world.ts';
import type { Choice, WorldStep } from '../world-step.ts';
import { inputOf } from './calls.ts';

/** How an Exchange opens from its snapshot, or else from its input. */
export function openingOf({ config, context, monitor }: ExchangeView): Opening {
  const { opening: restored } = requestFrom(config, context);
  if (restored.resumed) return restored;
  const opening = openingFrom(config, context.input);
  Object.assign(opening.ledger, { exchangeId: `ex_${monitor.serial}`, startedAt: 0 });
  return opening;
}

export function open(
  step: WorldStep,
  { ref, config }: ExchangeView,
  opening: Opening,
  approver: Approver = 'host',
): void {
  const { settings } = config;
  step.send(ref, { ...opening, type: 'opened', settings, approver, provider: approver } satisfies Opened);
}

export function restoreMoves({ tree }: World, { restores }: Model): Choice[] {
  const opened = restores ? activeExchanges(tree).filter(({ snapshot }) => snapshot?.value !== 'opening') : [];
  const move: Move = { type: 'process.restore', words: 'a snapshot is restored' };
  return opened.length > 0 ? [{ move, make: (step) => restore(step, opened) }] : [];
}

/** Each Exchange goes back to `opening`. */
function restore(step: WorldStep, exchanges: Actor[]): void {
  for (const { ref } of exchanges) {
    const { paused, monitor } = step.tree.get(ref)?.notes ?? {};
    const segment = paused?.restore();
    if (segment) step.pass(ref, segment);
    if (!monitor) continue;
    step.see(ref, afterRestore);
    step.restore(ref, (saved) => addSubAgents(step, ref, saved as PersistedExchange));
  }
}

/** A sub-agent is played from outside, so an empty ledger stands for one that waits. */
function addSubAgents(step: WorldStep, exchange: AnyActorRef, { context: { ledger } }: PersistedExchange): void {
  const saved = { ...ledger.round.savedSubAgents };
  for (const child of Object.values<AnyActorRef>(step.tree.get(exchange)?.snapshot?.children ?? {})) {
    const actor = step.tree.get(child);
    if (actor?.notes.isWaiting) saved[inputOf(actor).index] = emptyLedger();
    else if (actor?.snapshot?.matches('running')) delete saved[inputOf(actor).index];
  }
  ledger.round.savedSubAgents = Object.keys(saved).length > 0 ? saved : undefined;
}

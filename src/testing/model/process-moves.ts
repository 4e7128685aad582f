import type { ExchangeInput, Opened } from '../../../machines/exchange/context.ts';
import { apply } from '../../ledger/apply.ts';
import { pendingApprovals } from '../../ledger/ledger.ts';
import type { Decision } from '../../ledger/result.ts';
import { openFromInput } from '../../runtime/open.ts';
import { labelOf, type Move } from './move.ts';
import { afterHostEvent } from './witness.ts';
import {
  type Actor,
  activeExchanges,
  type Disk,
  type Model,
  rootOf,
  type Scene,
  sceneOf,
  type World,
} from './world.ts';
import type { Choice, WorldStep } from './world-step.ts';

export const STORE_FAULT = { type: 'fault', error: { code: 'store_failed', message: 'The disk is full.' } };

/** Opens an Exchange from its input, or from the log if there is one. */
export function open(step: WorldStep, session: Actor, { ref, plan, witness }: Scene, { approver }: Model): void {
  const { log, decisions = [] } = step.disk ?? {};
  const input = step.nodes.get(ref)?.input as ExchangeInput;
  const fresh = { exchangeId: `ex_${witness.serial}`, startedAt: 0 };
  const isUnfinished = log?.stopReason === null || log?.stopReason === 'suspended';
  const past = isUnfinished ? apply(log, { type: 'exchange_resumed' }) : log;
  const ledger = past ?? { ...openFromInput(plan, input ?? null).ledger, ...fresh };
  if (step.disk) step.disk = { ...step.disk, log: ledger, decisions: [] };
  const conversationId = step.disk ? 'conversation' : null;
  const { settings } = plan;
  const opened: Opened = { type: 'opened', settings, approver, conversationId, ledger, resumed: !!log, decisions };
  step.note(session.ref, { isOpen: true });
  step.answer(session, opened);
}

/** What may happen to the process and its disk. */
export function processMoves({ tree, disk }: World, model: Model): Choice[] {
  const opened = activeExchanges(tree).filter(({ snapshot }) => snapshot?.value !== 'opening');
  const isRunning = opened.length > 0;
  if (!disk) {
    const move: Move = { type: 'process.restore', words: 'a snapshot is restored' };
    return model.restores && isRunning ? [{ move, make: (step) => restore(step, opened) }] : [];
  }
  const { log, health } = disk;
  const restart = (type: Move['type'], words: string, decisions: Decision[] = []): Choice => ({
    move: { type, words, decisions },
    make: (step) => resume(step, model, disk, decisions),
  });
  if (isRunning) {
    const fill: Choice = {
      move: { type: 'store.fill', words: 'the disk fills up' },
      make: (step) => Object.assign(step, { disk: { ...disk, health: 'full' } }),
    };
    const crash = restart('process.crash', 'the process dies, and another resumes');
    return health !== 'fine' ? [] : log?.stopReason === null ? [crash, fill] : [crash];
  }
  const isResumable = log?.stopReason === null || log?.stopReason === 'suspended';
  if (rootOf(tree).snapshot.status === 'active' || !isResumable) return [];
  const pending = log.stopReason === 'suspended' ? pendingApprovals(log) : [];
  return [
    restart('process.resume', 'the host resumes'),
    ...pending.flatMap(({ toolCallId, name }) =>
      [true, false].map((approved) => {
        const words = `the host resumes, and ${approved ? 'approves' : 'denies'} ${labelOf({ id: toolCallId, name })}`;
        return restart('process.resume', words, [{ toolCallId, approved }]);
      }),
    ),
  ];
}

/** Nothing is left of the old process but its log, and what its tools did. */
function resume(step: WorldStep, { machine }: Model, disk: Disk, decisions: Decision[]): void {
  const witness = decisions.reduce(
    (seen, { toolCallId, approved }) => afterHostEvent(seen, { type: approved ? 'approve' : 'deny', toolCallId }),
    disk.witness,
  );
  step.disk = { ...disk, health: 'fine', witness, decisions, isClosing: false };
  step.startRoot(machine, undefined);
}

/** Of an Exchange's effects only a timer starts again. Its new listeners hear the turn in hand begin. */
function restore(step: WorldStep, exchanges: Actor[]): void {
  for (const { ref, snapshot } of exchanges) {
    if (!sceneOf(step.nodes, ref)) continue;
    for (const child of step.workOf(ref)) if (child.src !== 'waitUntil') step.note(child.ref, { isStale: true });
    const spans = snapshot?.matches({ running: 'assistantTurn' }) ? ['the assistant turn'] : [];
    step.see(ref, (witness) => ({ ...witness, spans }));
    step.send(ref, { type: 'restored' });
  }
}

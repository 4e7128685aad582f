import type { Opened } from '../../../../machines/exchange/context.ts';
import { withFacts } from '../../../ledger/fold.ts';
import { type Ledger, pendingApprovals } from '../../../ledger/ledger.ts';
import type { Decision } from '../../../ledger/result.ts';
import { type Opening, openFromInput, requestFrom } from '../../../runtime/start-request.ts';
import { labelOf, type Move } from '../../report/move.ts';
import { afterHostEvent, afterRestore } from '../monitor.ts';
import { type Actor, activeExchanges, type Disk, type ExchangeView, type Model, rootOf, type World } from '../world.ts';
import type { Choice, WorldStep } from '../world-step.ts';

export const STORE_FAULT = { type: 'fault', error: { code: 'store_failed', message: 'The disk is full.' } };

/** Opens an Exchange from the log if there is one, and otherwise from its snapshot or its input. */
export function open(step: WorldStep, { ref, config, context, monitor }: ExchangeView, model: Model): void {
  const { disk } = step;
  let { opening } = requestFrom(config, context);
  if (disk?.log) opening = resumed(disk.log, disk.decisions);
  else if (!opening.resumed) {
    opening = openFromInput(config, context.input);
    Object.assign(opening.ledger, { exchangeId: `ex_${monitor.serial}`, startedAt: 0 });
  }
  if (disk) step.disk = { ...disk, log: opening.ledger, decisions: [] };
  const approver = model.approver === 'function' ? 'host' : model.approver;
  const conversationId = disk ? 'conversation' : null;
  step.send(ref, {
    ...opening,
    type: 'opened',
    settings: config.settings,
    approver,
    provider: approver,
    conversationId,
  } satisfies Opened);
}

function resumed(log: Ledger, decisions: Decision[]): Opening {
  const ledger = isResumable(log) ? withFacts(log, [{ type: 'exchange_resumed' }]) : log;
  return { ledger, resumed: true, decisions, conversationId: null };
}

function isResumable({ stopReason }: Ledger): boolean {
  return stopReason === null || stopReason === 'suspended';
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
  if (rootOf(tree).snapshot.status === 'active' || !log || !isResumable(log)) return [];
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
  const monitor = decisions.reduce(
    (seen, { toolCallId, approved }) => afterHostEvent(seen, { type: approved ? 'approve' : 'deny', toolCallId }),
    disk.monitor,
  );
  step.disk = { ...disk, health: 'fine', monitor, decisions, isClosing: false };
  step.startRoot(machine, undefined);
}

/** Each Exchange goes back to `opening`. */
function restore(step: WorldStep, exchanges: Actor[]): void {
  for (const { ref } of exchanges) {
    const { paused, monitor } = step.tree.get(ref)?.notes ?? {};
    const segment = paused?.restore();
    if (segment) step.pass(ref, segment);
    if (!monitor) continue;
    step.see(ref, afterRestore);
    step.restore(ref);
  }
}

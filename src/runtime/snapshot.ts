import type { AnyMachineSnapshot, Snapshot } from 'xstate';
import { type ExchangeContext, initialContext } from '../../machines/exchange/context.ts';
import { callIdsIn } from '../history/message.ts';
import { type Attempt, emptyLedger, isHalting, type Ledger } from '../ledger/ledger.ts';
import type { ErrorInfo } from '../ledger/result.ts';
import { noStreak } from '../ledger/streak.ts';
import { copied, copiedResult } from '../to-host.ts';
import { attachmentOf } from './attachment.ts';

const VERSION = 2;

type Kept = Pick<ExchangeContext, 'input' | 'scope' | 'conversationId' | 'ledger' | 'held' | 'late' | 'output'>;

/**
 * An Exchange as a host stores it. It is restored from its ledger, exactly as from a store's log, so neither the name of
 * a state nor a child is ever read back. `value` is there for people.
 */
export type PersistedExchange = Snapshot<unknown> & {
  /** Missing from the snapshots of release 0.1. */
  version?: number;
  value: unknown;
  context: Kept;
};

export function persisted(snapshot: AnyMachineSnapshot, status: Snapshot<unknown>['status']): PersistedExchange {
  const { input, scope, conversationId, ledger, held, late, provided, output }: ExchangeContext = snapshot.context;
  const isSuspending = snapshot.hasTag('stopping') && !isHalting(ledger);
  const kept = copied({
    input,
    scope,
    conversationId,
    ledger: withSubAgents(snapshot),
    late,
    held: [...held, ...provided, ...(isSuspending ? [{ type: 'suspend' }] : [])],
  });
  const { value, error } = snapshot;
  return {
    version: VERSION,
    status,
    value: copied(value),
    context: { ...kept, output },
    children: {},
    output: status === 'done' ? copiedResult(snapshot.output) : undefined,
    error,
  } as PersistedExchange;
}

/** The ledger, with those of the sub-agents that only wait. One that is at work is left out, since it may run a tool next. */
function withSubAgents(snapshot: AnyMachineSnapshot): Ledger {
  const { ledger, slots }: ExchangeContext = snapshot.context;
  const { savedSubAgents: restored, ...round } = ledger.round;
  const saved: Record<number, Ledger> = {};
  // A restored sub-agent stands as it was saved until its call starts it again.
  for (const [index, each] of Object.entries(restored ?? {}))
    if (Number(index) >= slots.next || slots.actors.includes(Number(index))) saved[Number(index)] = each;
  for (const [index, subAgent] of subAgentsOf(snapshot)) {
    if (onlyWaits(subAgent)) saved[index] = withSubAgents(subAgent);
    else delete saved[index];
  }
  return { ...ledger, round: Object.keys(saved).length > 0 ? { ...round, savedSubAgents: saved } : round };
}

/** By the position of each one's call. */
function subAgentsOf({ context, children }: AnyMachineSnapshot): Map<number, AnyMachineSnapshot> {
  const subAgents = new Map<number, AnyMachineSnapshot>();
  for (const [id, index] of (context as ExchangeContext).slots.actors.entries()) {
    const subAgent = children[id] && attachmentOf(children[id])?.subAgent;
    if (subAgent) subAgents.set(index, subAgent.getSnapshot());
  }
  return subAgents;
}

/** Not judged by the tag `runningTools`, which the Exchanges above a request still have when a listener hears of it. */
function onlyWaits(snapshot: AnyMachineSnapshot): boolean {
  if (!snapshot.hasTag('awaitingApproval') && !snapshot.hasTag('awaitingResult')) return false;
  const subAgents = subAgentsOf(snapshot);
  return (snapshot.context as ExchangeContext).slots.busy.every((index) => {
    const subAgent = subAgents.get(index);
    return subAgent !== undefined && onlyWaits(subAgent);
  });
}

/** The context in which a persisted Exchange opens. Throws on a snapshot that it cannot read. */
export function restoredContext({ version = 1, context }: PersistedExchange): ExchangeContext {
  if (version > VERSION) {
    throw new Error(
      `This snapshot has format version ${version}, and this turnchart reads up to ${VERSION}. Upgrade turnchart.`,
    );
  }
  const { output, ...json } = context;
  const { input, scope, conversationId, ledger, held, late } = version === 1 ? migrated(json as never) : json;
  return { ...initialContext(undefined), ...copied({ input, scope, conversationId, ledger, held, late }), output };
}

/** What release 0.1 kept in its context, and is now in the ledger. */
interface ReleasedContext extends Kept {
  waiting: Kept['held'];
  attempt: Omit<Attempt, 'fallbacks' | 'backoff'> & { model: number; retryAt: number };
  suspending: boolean;
  isTooLong: boolean;
  fault: ErrorInfo | null;
}

function migrated(context: ReleasedContext): Kept {
  const { ledger: old, waiting, suspending, isTooLong, fault } = context;
  const { model, retryAt, ...attempt } = context.attempt;
  const { level } = old.streak as { level: string };
  const ledger: Ledger = {
    ...emptyLedger(),
    ...old,
    round: { ...old.round, awaited: [] },
    callIds: [...callIdsIn(old.messages), ...old.round.approvals.map(({ request }) => request.toolCallId)],
    attempt: {
      ...attempt,
      fallbacks: model,
      backoff: retryAt ? { until: retryAt, delayMs: retryAt - old.startedAt } : null,
    },
    streak: { ...noStreak(), ...old.streak, level: level === 'warn' ? 'failing' : old.streak.level },
    isTooLong,
    fault,
  };
  return { ...context, ledger, held: suspending ? [{ type: 'suspend' }] : waiting };
}

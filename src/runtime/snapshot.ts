import type { AnyMachineSnapshot, Snapshot } from 'xstate';
import { type ExchangeContext, initialContext } from '../../machines/exchange/context.ts';
import { callIdsIn } from '../history/message.ts';
import { type Attempt, emptyLedger, isHalting, type Ledger } from '../ledger/ledger.ts';
import type { ErrorInfo } from '../ledger/result.ts';
import { noStreak } from '../ledger/streak.ts';
import { copied, copiedResult } from '../to-host.ts';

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
    ledger,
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

import type { AnyActorLogic, Snapshot } from 'xstate';
import { anything, checkFields, name } from '../fields.ts';
import type { Prompt } from '../history/message.ts';
import type { Fact } from '../ledger/fact.ts';
import type { Decision } from '../ledger/result.ts';
import { newId } from '../new-id.ts';
import { attach } from '../runtime/attachment.ts';
import type { AgentConfig } from '../runtime/config.ts';
import { INPUT_FIELDS, type Opening, openingOf, type Started, startedBy } from '../runtime/start-request.ts';
import {
  type Claim,
  claimToResume,
  claimToStart,
  claimToStop,
  hasExchange,
  isUnfinished,
  type Log,
  loadLog,
  recordsThrough,
} from '../store/claim.ts';
import { readLog } from '../store/conversation.ts';
import { ConversationError } from '../store/errors.ts';
import { replay } from '../store/replay.ts';
import type { Store } from '../store/store.ts';
import { copied } from '../to-host.ts';
import type { ExchangeMachine, StoredExchangeInput, StoredMachine } from './machine-types.ts';

const { messages: _, ...SHARED_FIELDS } = INPUT_FIELDS;
const STORED_FIELDS = { ...SHARED_FIELDS, prompt: anything, scope: anything, conversationId: name, exchangeId: name };

export interface StoredStart {
  /** Any imported history, then `started`. */
  facts: Fact[];
  started: Started;
  adopt: boolean;
  /** Aborts the conversation's unfinished Exchange. */
  supersede: (() => Promise<{ undelivered: Prompt[] }>) | undefined;
}

export async function openToStart(
  config: AgentConfig,
  log: Log,
  { facts, started, adopt, supersede }: StoredStart,
): Promise<Opening> {
  const { store, id } = log;
  if (hasExchange(log, started.exchangeId)) {
    const message = `Conversation ${JSON.stringify(id)} already has Exchange ${JSON.stringify(started.exchangeId)}, so its input was not added again.`;
    throw new ConversationError('duplicate_exchange', message);
  }
  if (supersede && isUnfinished(log)) {
    const { undelivered: late } = await supersede();
    const request = { facts, started, adopt, supersede: undefined };
    return { ...(await openToStart(config, await loadLog(store, id), request)), late };
  }
  return opening(log, await claimToStart(log, facts, config.prefix, adopt), false);
}

export async function openToResume(log: Log, decisions: Decision[]): Promise<Opening> {
  return opening(log, await claimToResume(log, decisions), true, decisions);
}

export async function openToStop(log: Log): Promise<Opening> {
  return opening(log, await claimToStop(log), true);
}

function opening({ id, records }: Log, claim: Claim, resumed: boolean, decisions: Decision[] = []): Opening {
  const past = records.length > 0 ? () => readLog(id, records).transcript : undefined;
  return { ...claim, past, resumed, decisions, conversationId: id };
}

/** Starts the Exchange with this id, resumes it, or gives its result, by what the log holds of it. */
async function openById(config: AgentConfig, store: Store, input: StoredExchangeInput): Promise<Opening> {
  checkFields('The input of agent.storedMachine', input, STORED_FIELDS, ['conversationId']);
  const { conversationId, exchangeId, prompt } = input;
  const log = await loadLog(store, conversationId);
  if (exchangeId === undefined || log.state.ledger.exchangeId === exchangeId) return openToResume(log, []);
  if (prompt === undefined || hasExchange(log, exchangeId)) {
    const records = recordsThrough(log, exchangeId);
    return opening({ ...log, records }, { ledger: replay(conversationId, records).ledger, prefix: undefined }, true);
  }
  const started = startedBy(config, { ...input, prompt }, exchangeId);
  return openToStart(config, log, { facts: [started], started, adopt: true, supersede: undefined });
}

/** The Exchange chart, with a persisted snapshot that holds its ids and nothing that an upgrade could break. */
export function storedLogic(
  config: AgentConfig,
  store: Store,
  machine: ExchangeMachine<unknown>,
): StoredMachine<unknown> {
  const logic: StoredMachine<unknown> = {
    transition: (snapshot, event, scope) => machine.transition(snapshot, event as never, scope as never),
    start: (snapshot, scope) => (machine as AnyActorLogic).start?.(snapshot, scope),
    getInitialSnapshot(scope, given) {
      const input = {
        ...given,
        exchangeId: given?.exchangeId ?? (given?.prompt === undefined ? undefined : `ex_${newId()}`),
      };
      const known = openingOf([], input.conversationId ?? null);
      const open = (): Promise<Opening> => openById(config, store, input);
      attach(scope.self).request = { config, opening: known, open, onApproval: 'wait' };
      return machine.getInitialSnapshot(scope as never, input as never);
    },
    getPersistedSnapshot({ context: { input, conversationId, ledger, scope } }) {
      // The prompt is kept only until the store has it.
      return {
        status: 'active',
        input: copied(input ?? { conversationId, exchangeId: ledger.exchangeId, scope }),
      } as unknown as Snapshot<unknown>;
    },
    restoreSnapshot: (persisted, scope) =>
      logic.getInitialSnapshot(scope, (persisted as unknown as { input: StoredExchangeInput }).input),
  };
  return logic;
}

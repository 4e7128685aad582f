import type { AnyActorLogic, AnyActorScope, Snapshot } from 'xstate';
import { loadStored } from '#stored';
import type { ExchangeContext } from '../../machines/exchange/context.ts';
import { newId } from '../new-id.ts';
import { attach } from '../runtime/attachment.ts';
import type { AgentConfig } from '../runtime/config.ts';
import { openingOf, type StartRequest } from '../runtime/start-request.ts';
import type { Store } from '../store/store.ts';
import { copied } from '../to-host.ts';
import type { ExchangeMachine, StoredExchangeInput, StoredMachine } from './machine-types.ts';
import type { StoredConversation } from './stored-conversation.ts';

export async function storedConversation(config: AgentConfig, store: Store, id: string): Promise<StoredConversation> {
  return new (await loadStored())(config, store, id);
}

/** The Exchange chart, with a persisted snapshot that holds its ids and nothing that an upgrade could break. */
export function storedLogic(
  config: AgentConfig,
  store: Store,
  machine: ExchangeMachine<unknown>,
): StoredMachine<unknown> {
  const logic: StoredMachine<unknown> = {
    transition: (snapshot, event, scope) => machine.transition(snapshot, event as never, scope as never),
    start: (snapshot, scope) => (machine as AnyActorLogic).start?.(snapshot, scope as never),
    getInitialSnapshot(scope, given) {
      const input = {
        ...given,
        exchangeId: given?.exchangeId ?? (given?.prompt === undefined ? undefined : `ex_${newId()}`),
      };
      const known = openingOf([], input.conversationId ?? null);
      const open: StartRequest['open'] = async (exchange) =>
        (await storedConversation(config, store, input.conversationId)).openById(input, exchange);
      attach((scope as AnyActorScope).self).request = { config, opening: known, open, onApproval: 'wait' };
      return machine.getInitialSnapshot(scope as never, input as never);
    },
    getPersistedSnapshot({ context }) {
      const { input, conversationId, ledger, scope } = context as ExchangeContext;
      // The prompt is kept only until the store has it.
      return {
        status: 'active',
        input: copied(input ?? { conversationId, exchangeId: ledger.exchangeId, scope }),
      } as unknown as Snapshot<unknown>;
    },
    restoreSnapshot: (persisted, scope) =>
      logic.getInitialSnapshot(scope, (persisted as unknown as { input: StoredExchangeInput }).input),
  };
  // `exploreMachine` has no store, and plays the chart inside.
  return Object.assign(logic, { exchangeLogic: machine });
}

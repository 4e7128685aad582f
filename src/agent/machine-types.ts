import type { ActorLogic, AnyEventObject, SnapshotFrom, StateMachine } from 'xstate';
import type { conversationMachine } from '../../machines/conversation.ts';
import type { ExchangeInput, HostEvent } from '../../machines/exchange/context.ts';
import type { exchangeMachine } from '../../machines/exchange.ts';
import type { ExchangeResult } from '../ledger/result.ts';

/** The Exchange chart with an agent's effects. Its output is the result, whatever the stop reason. */
export type ExchangeMachine<Output> =
  typeof exchangeMachine extends StateMachine<
    infer C,
    infer E,
    infer Ch,
    infer A,
    infer Ac,
    infer G,
    infer D,
    infer S,
    infer T,
    infer I,
    infer _,
    infer Em,
    infer M,
    infer Sc
  >
    ? StateMachine<C, E, Ch, A, Ac, G, D, S, T, I, ExchangeResult<Output>, Em, M, Sc>
    : never;

export type ConversationMachine = typeof conversationMachine;

/** What a host's machine invokes `agent.storedMachine` with. Without a prompt it resumes the conversation. */
export interface StoredExchangeInput extends Partial<Omit<ExchangeInput, 'messages'>> {
  conversationId: string;
  exchangeId?: string;
}

export type StoredMachine<Output> = ActorLogic<
  SnapshotFrom<ExchangeMachine<Output>>,
  HostEvent | AnyEventObject,
  StoredExchangeInput
>;

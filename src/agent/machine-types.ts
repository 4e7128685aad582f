import type { ActorLogic, SnapshotFrom, StateMachine } from 'xstate';
import type { ConversationInput, conversationMachine } from '../../machines/conversation.ts';
import type { ExchangeInput, HostEvent } from '../../machines/exchange/context.ts';
import type { exchangeMachine } from '../../machines/exchange.ts';
import type { ExchangeResult } from '../ledger/result.ts';

// biome-ignore format: a parameter a line would hide that only the input and the output change
type Retyped<Machine, Input, Output> =
  Machine extends StateMachine<infer C, infer E, infer Ch, infer A, infer Ac, infer G, infer D, infer S, infer T, infer _I, infer _O, infer Em, infer M, infer Sc>
    ? StateMachine<C, E, Ch, A, Ac, G, D, S, T, Input, Output, Em, M, Sc>
    : never;

// These are interfaces so that a host's declaration files can name them, where an alias would be spelt out.

/** The Exchange chart with an agent's effects. Its output is the result, whatever the stop reason. */
export interface ExchangeMachine<Output = unknown>
  extends Retyped<typeof exchangeMachine, ExchangeInput, ExchangeResult<Output>> {}

/** The conversation chart with an agent's effects. */
export interface ConversationMachine
  extends Retyped<typeof conversationMachine, ConversationInput | undefined, unknown> {}

/** What a host's machine invokes `agent.storedMachine` with. Without a prompt it resumes the conversation. */
export interface StoredExchangeInput extends Partial<Omit<ExchangeInput, 'messages' | 'workflow'>> {
  conversationId: string;
  exchangeId?: string;
}

/** A stored Exchange as actor logic. */
export interface StoredMachine<Output = unknown>
  extends ActorLogic<SnapshotFrom<ExchangeMachine<Output>>, HostEvent, StoredExchangeInput> {}

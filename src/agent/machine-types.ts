import type { MachineContext, Snapshot, SnapshotFrom, StateMachine } from 'xstate';
import type * as conversation from '../../machines/conversation.ts';
import type { ExchangeInput, HostEvent } from '../../machines/exchange/context.ts';
import type { exchangeMachine } from '../../machines/exchange.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { ExchangeResult } from '../ledger/result.ts';
import type { WorkflowState } from '../ledger/workflow.ts';

// The charts as a host sees them. These types show only what stays the same from release to release.

/** What a guard of your own, or a snapshot's reader, may rely on in the context of an Exchange. */
export interface ExchangeContext {
  readonly conversationId: string | null;
  /** The `scope` of the machine's input. */
  readonly scope?: unknown;
  /** The history and the counts so far. */
  readonly ledger: Readonly<
    Pick<
      Ledger,
      | 'exchangeId'
      | 'kind'
      | 'messages'
      | 'turns'
      | 'maxTurns'
      | 'toolRounds'
      | 'toolCalls'
      | 'llmCalls'
      | 'usage'
      | 'workflow'
    >
  >;
}

/** The context of the conversation chart. */
export interface ConversationContext extends Omit<conversation.ConversationContext, 'carried'> {}

type StableGuard = 'maxTurnsReached' | 'isStuck' | 'stopConditionMet' | 'isFinalText' | 'asksForTools' | 'isAborted';

// biome-ignore format: a parameter a line would hide which of them change
type Published<Machine, Context extends MachineContext, Input, Output> =
  Machine extends StateMachine<infer _C, infer E, infer Ch, infer A, infer _Ac, infer G, infer D, infer S, infer T, infer _I, infer _O, infer Em, infer M, infer Sc>
    ? StateMachine<Context, E, Ch, A, never, Extract<G, { type: StableGuard }>, D, S, T, Input, Output, Em, M, Sc>
    : never;

// These are interfaces so that a host's declaration files can name them, where an alias would be spelt out.

/**
 * The Exchange chart with an agent's effects. Its output is the result, whatever the stop reason. Without `out`, a typed agent
 * would not pass for a plain `Agent` under `exactOptionalPropertyTypes`.
 */
export interface ExchangeMachine<out Output = unknown, out State = WorkflowState>
  extends Published<typeof exchangeMachine, ExchangeContext, ExchangeInput, ExchangeResult<Output, State>> {}

/** The conversation chart with an agent's effects. */
export interface ConversationMachine
  extends Published<
    typeof conversation.conversationMachine,
    ConversationContext,
    conversation.ConversationInput | undefined,
    unknown
  > {}

/** What a host's machine invokes `agent.storedMachine` with. Without a prompt it resumes the conversation. */
export interface StoredExchangeInput extends Partial<Omit<ExchangeInput, 'messages' | 'workflow'>> {
  conversationId: string;
  exchangeId?: string;
}

type ExchangeSnapshot<Output, State> = SnapshotFrom<ExchangeMachine<Output, State>>;

/** A stored Exchange as actor logic. Extending `ActorLogic` would keep a typed agent from passing for a plain `Agent`. */
export interface StoredMachine<Output = unknown, State = WorkflowState> {
  getInitialSnapshot(scope: unknown, input: StoredExchangeInput): ExchangeSnapshot<Output, State>;
  start(snapshot: ExchangeSnapshot<Output, State>, scope: unknown): void;
  transition(
    snapshot: ExchangeSnapshot<Output, State>,
    event: HostEvent,
    scope: unknown,
  ): ExchangeSnapshot<Output, State>;
  getPersistedSnapshot(snapshot: ExchangeSnapshot<Output, State>): Snapshot<unknown>;
  restoreSnapshot(persisted: Snapshot<unknown>, scope: unknown): ExchangeSnapshot<Output, State>;
}

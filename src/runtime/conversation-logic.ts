import type { AnyActorScope, AnyEventObject, AnyMachineSnapshot, AnyStateMachine, Snapshot } from 'xstate';
import { conversationMachine } from '../../machines/conversation.ts';
import { copied, copiedResult } from '../to-host.ts';
import { isDoneEventQueued } from '../xstate-internals.ts';
import { isHostInput } from './exchange-logic.ts';
import { LeanMachine } from './lean-machine.ts';

type Persisted = Snapshot<unknown> & Pick<AnyMachineSnapshot, 'context' | 'children'>;

/** The conversation chart as actor logic. Like an Exchange, it is restored from its data and not from a state's name. */
export class ConversationLogic extends LeanMachine {
  constructor(implementations: AnyStateMachine['implementations']) {
    super(conversationMachine.config, implementations);
  }

  override provide(implementations: Parameters<AnyStateMachine['provide']>[0]): ConversationLogic {
    return new ConversationLogic(super.provide(implementations).implementations);
  }

  /** Input cannot be passed on to an Exchange that has just ended, so it waits until the chart has heard of that end. */
  override transition(snapshot: AnyMachineSnapshot, event: AnyEventObject, scope: AnyActorScope): AnyMachineSnapshot {
    const { exchange } = snapshot.children;
    if (!exchange || !isHostInput(event) || !isDoneEventQueued(exchange, scope.self))
      return super.transition(snapshot, event, scope);
    scope.self.send(event);
    return snapshot;
  }

  override getPersistedSnapshot(snapshot: AnyMachineSnapshot, options?: unknown): Snapshot<unknown> {
    return withOwnContext(super.getPersistedSnapshot(snapshot, options) as Persisted);
  }

  override restoreSnapshot(snapshot: Snapshot<unknown>, scope: AnyActorScope): AnyMachineSnapshot {
    const saved = withOwnContext(snapshot as Persisted);
    return super.restoreSnapshot({ ...saved, value: saved.children.exchange ? 'exchanging' : 'idle' } as never, scope);
  }
}

function withOwnContext(snapshot: Persisted): Persisted {
  const { result, ...context } = snapshot.context;
  return { ...snapshot, context: { ...copied(context), result: result && copiedResult(result) } };
}

import {
  type AnyActorScope,
  type AnyEventObject,
  type AnyMachineSnapshot,
  type AnyStateMachine,
  StateMachine,
} from 'xstate';
import { LeanScope } from '../xstate-internals.ts';

export type Implementations = AnyStateMachine['implementations'];

/** XState's machine class, without its fourteen type parameters. */
const Machine = StateMachine as unknown as new (
  config: AnyStateMachine['config'],
  implementations: Implementations,
) => AnyStateMachine;

/** A stock XState machine whose finished actors and old snapshots die young. `LeanScope` says how. */
export class LeanMachine extends Machine {
  override getInitialSnapshot(scope: AnyActorScope, input?: unknown): AnyMachineSnapshot {
    return super.getInitialSnapshot(new LeanScope(scope), input);
  }

  override transition(snapshot: AnyMachineSnapshot, event: AnyEventObject, scope: AnyActorScope): AnyMachineSnapshot {
    return super.transition(snapshot, event, new LeanScope(scope));
  }
}

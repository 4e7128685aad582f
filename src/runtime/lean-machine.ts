import {
  type AnyActorScope,
  type AnyEventObject,
  type AnyMachineSnapshot,
  type AnyStateMachine,
  StateMachine,
} from 'xstate';

type Execute = AnyActorScope['actionExecutor'];

export type Implementations = AnyStateMachine['implementations'];

/** XState's machine class, without its fourteen type parameters. */
const Machine = StateMachine as unknown as new (
  config: AnyStateMachine['config'],
  implementations: Implementations,
) => AnyStateMachine;

/** The executor of the actor whose transition is being made. */
let execute: Execute | undefined;

const forward: Execute = (action) => {
  execute?.({ ...action });
  Object.assign(action, EMPTIED);
};

const EMPTIED = { info: undefined, params: undefined, exec: undefined };

/**
 * A stock XState machine whose finished actors die young.
 *
 * In each microstep XState wraps the actor's executor in a closure that also lists the actions. V8 puts that closure in
 * its old generation, where it keeps the whole actor alive until a full collection, which costs a quarter of the CPU. So
 * XState is given an executor that holds no actor, and each action is emptied once it has been passed on.
 */
export class LeanMachine extends Machine {
  override getInitialSnapshot(scope: AnyActorScope, input?: unknown): AnyMachineSnapshot {
    return leanly(scope, () => super.getInitialSnapshot(scope, input));
  }

  override transition(snapshot: AnyMachineSnapshot, event: AnyEventObject, scope: AnyActorScope): AnyMachineSnapshot {
    return leanly(scope, () => super.transition(snapshot, event, scope));
  }
}

function leanly(scope: AnyActorScope, run: () => AnyMachineSnapshot): AnyMachineSnapshot {
  const outer = execute;
  const own = scope.actionExecutor;
  execute = own;
  scope.actionExecutor = forward;
  try {
    return run();
  } finally {
    scope.actionExecutor = own;
    execute = outer;
  }
}

import type { AnyMachineSnapshot, AnyStateMachine, AnyTransitionDefinition } from 'xstate';
import type { WorkflowEvent } from '../ledger/workflow.ts';
import { LeanMachine } from '../runtime/lean-machine.ts';
import { pureScope } from '../xstate-internals.ts';
import { synchronous } from './synchronous.ts';

/** Far more than any event takes. XState would go round an `always` loop for ever. */
const MAX_MICROSTEPS = 1000;

const SCOPE = pureScope((what) => {
  throw new Error(`it ${what}, and a workflow may only assign and raise. Do that in a tool, or on workflow_changed`);
});

/** A copy of a host's machine that throws on an effect, an async guard or `assign`, and an endless loop. */
export class PureMachine extends LeanMachine {
  #chosen: AnyTransitionDefinition[] | undefined;

  constructor({ config, implementations }: AnyStateMachine) {
    const options = { maxIterations: MAX_MICROSTEPS, ...config.options };
    super(synchronous({ ...config, options }), synchronous(implementations));
  }

  begin(input: unknown): AnyMachineSnapshot {
    const snapshot = this.getInitialSnapshot(SCOPE, input);
    if (snapshot.status === 'error') throw snapshot.error;
    return snapshot;
  }

  /** Takes transitions that `getTransitionData` has chosen, without asking their guards again. */
  take(chosen: AnyTransitionDefinition[], snapshot: AnyMachineSnapshot, event: WorkflowEvent): AnyMachineSnapshot {
    this.#chosen = chosen;
    return this.transition(snapshot, event, SCOPE);
  }

  /** XState calls this first in `transition`, and then for each raised event. */
  override getTransitionData(snapshot: AnyMachineSnapshot, event: WorkflowEvent): AnyTransitionDefinition[] {
    const chosen = this.#chosen;
    this.#chosen = undefined;
    return chosen ?? super.getTransitionData(snapshot, event);
  }
}

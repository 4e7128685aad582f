import type { AnyMachineSnapshot, AnyStateMachine, AnyTransitionDefinition, InspectionEvent } from 'xstate';
import type { Coverage } from '../../../visualize/chart/coverage.ts';
import { transitionKey } from '../../../visualize/chart/transition-key.ts';
import type { StopReason } from '../../ledger/result.ts';
import type { WorkflowEvent, WorkflowState } from '../../ledger/workflow.ts';
import type { Governor } from '../../workflow/governor.ts';
import { activeNodesOf, pureScope, transitionsIn } from '../../xstate-internals.ts';
import { nameOf, type Part, partsOf, stateNamed } from './chart-parts.ts';
import { InvariantError } from './invariant-error.ts';

/** What a check that passed has covered. `checkAgent` and `exploreMachine` each add counts of their own. */
export interface Report {
  /** Every path within the bounds was tried, and not a sample of them. */
  exhaustive: boolean;
  /** How often an Exchange ended in each way. */
  stopReasons: Partial<Record<StopReason, number>>;
  /** What was taken of each machine, for `toSvg(machine, { coverage })`. */
  coverage: Coverage;
  /** The states and transitions of your machine, or of the workflow, that no path takes. */
  untaken: string[];
}

/** A state of a workflow, and the event that it was sent there, if any. */
export interface WorkflowStep {
  governor: Governor;
  state: WorkflowState;
  event?: WorkflowEvent;
}

export type Microstep = Extract<InspectionEvent, { type: '@xstate.microstep' }>;

/** The loop tells only where an event led its workflow, so the step is taken again to see by which transitions. */
export function microstepsOf({ governor, state, event }: WorkflowStep): Microstep[] {
  const microsteps: Microstep[] = [];
  const scope = pureScope((what) => {
    throw new Error(what);
  });
  Object.assign(scope.system, { _sendInspectionEvent: (microstep: Microstep) => microsteps.push(microstep) });
  try {
    if (event) governor.machine.transition(governor.resolve(state), event, scope);
  } catch {
    // The loop meets the same fault, and reports it.
  }
  return microsteps;
}

/** The states that a step leaves or reaches, and its transitions. */
export function partsIn(snapshot: AnyMachineSnapshot, transitions: readonly AnyTransitionDefinition[] = []): Part[] {
  return [...activeNodesOf(snapshot), ...transitions.map(({ source }) => source), ...transitions];
}

/** Adds up what the paths of a check take. Machines with one id count as one, since each path may build its own. */
export class Tally {
  readonly #seen = new WeakSet<Part>();
  readonly #taken = new Map<string, { states: Set<string>; transitions: Set<string> }>();
  readonly #workflowSteps = new Set<string>();
  readonly #stopReasons: Report['stopReasons'] = {};

  add(parts: Iterable<Part>): void {
    for (const part of parts) {
      if (this.#seen.has(part)) continue;
      this.#seen.add(part);
      const { id } = ('source' in part ? part.source : part).machine;
      const taken = this.#taken.get(id) ?? { states: new Set(), transitions: new Set() };
      this.#taken.set(id, taken);
      if ('source' in part) taken.transitions.add(transitionKey(part));
      else for (let state: typeof part | undefined = part; state; state = state.parent) taken.states.add(state.id);
    }
  }

  /** For the `inspect` option of an agent or an actor. */
  readonly inspect = (event: InspectionEvent): void => {
    if (event.type === '@xstate.microstep')
      this.add(partsIn(event.snapshot as AnyMachineSnapshot, transitionsIn(event)));
  };

  addWorkflowStep({ governor, state, event }: WorkflowStep): void {
    const step = JSON.stringify([governor.machine.id, state, event]);
    if (this.#workflowSteps.has(step)) return;
    this.#workflowSteps.add(step);
    this.add(partsIn(governor.resolve(state)));
    for (const microstep of microstepsOf({ governor, state, event })) this.inspect(microstep);
  }

  ended(stopReason: StopReason): void {
    this.#stopReasons[stopReason] = (this.#stopReasons[stopReason] ?? 0) + 1;
  }

  has(part: Part): boolean {
    if (!('source' in part)) return this.#taken.get(part.machine.id)?.states.has(part.id) ?? false;
    return this.#taken.get(part.source.machine.id)?.transitions.has(transitionKey(part)) ?? false;
  }

  /** Throws unless some path got to each of these states. `advice` says what would let more paths be tried. */
  checkReaches(owner: string, machines: readonly AnyStateMachine[], reaches: readonly string[], advice: string): void {
    const missed = reaches.find((name) => !this.has(stateNamed(owner, machines, name)));
    if (missed === undefined) return;
    const { machine } = stateNamed(owner, machines, missed);
    const invariant = `some path reaches ${missed}`;
    const reached = partsOf(machine).states.filter((state) => state.parent && this.has(state));
    const names = reached.map(({ path }) => path.join('.')).join(', ') || 'no state';
    throw new InvariantError(`Broken: ${invariant}. None does. Between them, the paths reach ${names}.\n${advice}`, {
      invariant,
      trace: [],
    });
  }

  /** `machine` is the one that the check is about, if there is one. */
  report(machine: AnyStateMachine | undefined, exhaustive: boolean): Report {
    const parts = machine ? Object.values(partsOf(machine)).flat() : [];
    const coverage = [...this.#taken].map(([id, { states, transitions }]) => [
      id,
      { states: [...states], transitions: [...transitions] },
    ]);
    return {
      exhaustive,
      stopReasons: { ...this.#stopReasons },
      coverage: Object.fromEntries(coverage),
      untaken: parts.filter((part) => !this.has(part)).map(nameOf),
    };
  }
}

import type { AnyEventObject, AnyMachineSnapshot, AnyStateNode, AnyTransitionDefinition } from 'xstate';
import type { EventBody } from '../../ledger/events.ts';
import type { WorkflowState } from '../../ledger/workflow.ts';
import type { Governor } from '../../workflow/governor.ts';
import { activeNodesOf, askGuard } from '../../xstate-internals.ts';
import { nameOf } from '../report/chart-parts.ts';
import { type Microstep, microstepsOf } from '../report/report.ts';
import type { LimitFinder } from './limits.ts';

/** A guard that has read nothing made up after this many times is not asked again. */
const MAX_IDLE_PROBES = 2000;

interface Answers {
  all: Set<boolean>;
  /** Those that it gave when it had read a made-up value. `isAnswer && isShort` may give both, and here only one. */
  toMadeUp: Set<boolean>;
  probes: number;
}

/** Sees each guard of a user's machines as it is asked: what it answers, and what limits it holds. */
export class GuardWatch {
  readonly #finder: LimitFinder;
  readonly #guards = new Map<AnyTransitionDefinition, Answers>();
  readonly #workflowSteps = new Set<string>();

  constructor(finder: LimitFinder) {
    this.#finder = finder;
  }

  /** The guards that gave one answer only, and might give the other for a value that was not played. */
  get oneSided(): string[] {
    return [...this.#guards].flatMap(([transition, { all, toMadeUp }]) =>
      toMadeUp.size === 1 || (!all.has(true) && this.#finder.hasMadeUp) ? nameOf(transition) : [],
    );
  }

  /** `microsteps` are those of one event. A machine that is starting has no snapshot `before` them. */
  see(before: AnyMachineSnapshot | undefined, microsteps: readonly Microstep[]): void {
    let from = before;
    for (const [at, { event, snapshot, _transitions: taken }] of microsteps.entries()) {
      for (const transition of taken) if (transition.guard) this.#answersOf(transition).all.add(true);
      if (from && taken[0]?.eventType !== '') this.#asked(from, event, taken, (node) => candidatesFor(node, event));
      from = snapshot as AnyMachineSnapshot;
      this.#asked(from, event, microsteps[at + 1]?._transitions ?? [], ({ always = [] }) => always);
    }
  }

  /** Takes each event of an Exchange, with the state that its workflow was in. A call counts even if it is refused. */
  seeWorkflow(governor: Governor, state: WorkflowState, told: EventBody): void {
    const isCall = told.type === 'tool_call' && governor.tools.includes(told.name);
    const event = isCall ? { type: told.name, input: told.input } : told.type === 'workflow_changed' && told.event;
    if (!event) return;
    const key = JSON.stringify([governor.machine.id, state, { ...event, toolCallId: undefined }]);
    if (this.#workflowSteps.has(key)) return;
    this.#workflowSteps.add(key);
    this.see(governor.resolve(state), microstepsOf({ governor, state, event }));
  }

  /** As in XState, a state is asked only if none below it took a transition, and its guards only until one holds. */
  #asked(
    snapshot: AnyMachineSnapshot,
    event: AnyEventObject,
    taken: readonly AnyTransitionDefinition[],
    candidatesOf: (node: AnyStateNode) => readonly AnyTransitionDefinition[],
  ): void {
    if (snapshot.status !== 'active') return;
    for (const node of activeNodesOf(snapshot)) {
      if (taken.some(({ source }) => isBelow(source, node))) continue;
      for (const transition of candidatesOf(node)) {
        if (!transition.guard) break;
        const holds = taken.includes(transition);
        this.#note(transition, holds, snapshot, event);
        if (holds) break;
      }
    }
  }

  #note(
    transition: AnyTransitionDefinition,
    holds: boolean,
    snapshot: AnyMachineSnapshot,
    event: AnyEventObject,
  ): void {
    const answers = this.#answersOf(transition);
    const { all, toMadeUp } = answers;
    all.add(holds);
    if (!this.#finder.hasMadeUp || (toMadeUp.size === 0 && ++answers.probes > MAX_IDLE_PROBES)) return;
    if (toMadeUp.has(holds) && !this.#finder.wants(transition)) return;
    const ask = (args: object): boolean => askGuard(transition, snapshot, args);
    if (this.#finder.probe(transition, { context: snapshot.context, event }, ask)) toMadeUp.add(holds);
  }

  #answersOf(transition: AnyTransitionDefinition): Answers {
    const answers = this.#guards.get(transition) ?? { all: new Set(), toMadeUp: new Set(), probes: 0 };
    this.#guards.set(transition, answers);
    return answers;
  }
}

function candidatesFor({ transitions }: AnyStateNode, { type }: AnyEventObject): AnyTransitionDefinition[] {
  const wildcards = [...transitions.keys()].filter((key) => key.endsWith('*') && type.startsWith(key.slice(0, -1)));
  return transitions.get(type) ?? wildcards.flatMap((key) => transitions.get(key) ?? []);
}

function isBelow({ parent }: AnyStateNode, node: AnyStateNode): boolean {
  return parent !== undefined && (parent === node || isBelow(parent, node));
}

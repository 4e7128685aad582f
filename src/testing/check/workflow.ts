import { type AnyStateMachine, createActor } from 'xstate';
import type { ExchangeEvent } from '../../ledger/events.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { WorkflowEvent, WorkflowState } from '../../ledger/workflow.ts';
import { type Governor, readHostEvent } from '../../workflow/governor.ts';
import { quote } from '../quote.ts';
import { partsOf, stateNamed } from '../report/chart-parts.ts';
import type { Tally } from '../report/report.ts';
import type { GuardWatch } from '../values/guards.ts';
import type { CheckOptions } from './options.ts';

/** What all the variants of a check have taken of the agent's workflow. */
export class WorkflowCoverage {
  readonly tally: Tally;
  machine: AnyStateMachine | undefined;
  readonly #options: CheckOptions<unknown>;

  constructor(options: CheckOptions<unknown>, tally: Tally) {
    this.#options = options;
    this.tally = tally;
  }

  get events(): readonly WorkflowEvent[] {
    return this.#options.events ?? [];
  }

  /** Throws if the options do not fit the agent's workflow, or its lack of one. */
  meet(machine: AnyStateMachine | undefined): void {
    const { reaches = [], workflowInput } = this.#options;
    if (this.machine) return;
    if (!machine) {
      const option = this.events.length > 0 ? 'events' : reaches.length > 0 && 'reaches';
      if (option)
        throw new TypeError(`checkAgent: \`${option}\` is about a workflow, and the agent has none. Take it out.`);
      return;
    }
    for (const name of reaches) stateNamed('checkAgent', [machine], name);
    const handled = partsOf(machine).transitions.map(({ eventType }) => eventType);
    const stray = this.events.find(({ type }) => !handled.includes(type));
    if (stray)
      throw new TypeError(`checkAgent: no state of the workflow takes the event ${quote(stray.type)}. Fix \`events\`.`);
    this.machine = machine;
    // An actor takes its first steps when it is made.
    createActor(machine, { input: workflowInput, inspect: this.tally.inspect });
  }
}

/** The workflow of one variant. */
export class WatchedWorkflow {
  state: WorkflowState | undefined;
  /** The host's events that wait for a governed call. */
  queued: WorkflowEvent[] = [];
  readonly #coverage: WorkflowCoverage;
  readonly #guards: GuardWatch;
  #governor!: Governor;

  constructor(coverage: WorkflowCoverage, guards: GuardWatch) {
    this.#guards = guards;
    this.#coverage = coverage;
  }

  get governed(): readonly string[] {
    return this.#governor.tools;
  }

  governs(name: string): boolean {
    return this.governed.includes(name);
  }

  /** Each process has a governor of its own. */
  attach(governor: Governor): void {
    for (const event of this.#coverage.events) readHostEvent(governor, event);
    this.#governor = governor;
  }

  hear(event: ExchangeEvent): void {
    if (this.state) this.#guards.seeWorkflow(this.#governor, this.state, event);
    if (event.type !== 'workflow_changed' && event.type !== 'exchange_start') return;
    if (!event.workflow) return;
    const { state } = this;
    const step = state && event.type === 'workflow_changed' ? { state, event: event.event } : { state: event.workflow };
    this.#coverage.tally.addWorkflowStep({ governor: this.#governor, ...step });
    this.state = event.workflow;
  }

  /** Whether sending an event now could make a difference. One that has to wait may be taken in any state. */
  couldTake(event: WorkflowEvent, { round }: Ledger): boolean {
    if (round.inFlight) return !this.queued.some((each) => JSON.stringify(each) === JSON.stringify(event));
    try {
      return this.#governor.advance(this.state as WorkflowState, event) !== undefined;
    } catch {
      // It is sent, so that the variant fails with the steps that lead to it.
      return true;
    }
  }
}

import type { WorkflowState } from '../../src/index.ts';
import { activeNodesOf, type Governor } from '../../src/inspection/index.ts';
import type { ChartGraph, ChartTransition } from '../chart/graph.ts';
import { changesBetween } from './changes.ts';
import type { IndexedChart } from './recorder.ts';
import { redacted } from './redact.ts';
import type { TrackWriter } from './track-writer.ts';

/** A workflow has no actor, so XState reports nothing of it. This records that of one Exchange as if it had. */
export class WorkflowRecorder {
  readonly #writer: TrackWriter;
  readonly #governor: Governor;
  readonly #graph: ChartGraph;
  readonly #actor: number;
  #context: unknown;
  #active: string[] = [];

  /** `parent` is the number of the Exchange's actor. */
  constructor(writer: TrackWriter, governor: Governor, { graph, index }: IndexedChart, parent: number | undefined) {
    this.#writer = writer;
    this.#governor = governor;
    this.#graph = graph;
    this.#actor = writer.actor({ name: 'workflow', parent, chart: index, isWorkflow: true }, Date.now());
  }

  step(event: string, state: WorkflowState): void {
    const graph = this.#graph;
    const active = activeNodesOf(this.#governor.resolve(state)).map(({ id }) => id);
    const { governed, descriptions } = this.#governor.offer(state);
    this.#writer.write(
      {
        type: 'step',
        actor: this.#actor,
        event: redacted(event),
        active: active.map((id) => graph.states.findIndex((each) => each.id === id)),
        taken: waysBetween(graph, this.#active, active, event).map((way) => graph.transitions.indexOf(way)),
        changes: changesBetween(this.#context, state.context, redacted),
        status: state.status === 'active' ? undefined : state.status,
        offer: redacted({ tools: governed, guidance: descriptions.join(' ') }),
      },
      Date.now(),
    );
    this.#context = state.context;
    this.#active = active;
  }
}

/**
 * The transitions for an event that lead from one set of states to another, with the eventless ones that follow. They are
 * read off the chart, since asking XState would run the host's guards a second time.
 */
function waysBetween(graph: ChartGraph, before: string[], after: string[], event: string): ChartTransition[] {
  function onFrom(way: ChartTransition, past: ChartTransition[]): ChartTransition[] {
    if (way.targets.every((id) => after.includes(id))) return [...past, way];
    const next = graph.transitions.filter(
      (each) => !each.event && way.targets.includes(each.source) && !past.includes(each),
    );
    return next.flatMap((each) => onFrom(each, [...past, way]));
  }
  const rivals = graph.transitions.filter((way) => way.event === event && before.includes(way.source));
  const hasMoved = before.join() !== after.join();
  const fitting = rivals.flatMap((way) => (hasMoved && way.targets.length === 0 ? [] : onFrom(way, [])));
  // A way into a history state, or one that raises an event, ends somewhere that the chart does not show.
  return fitting.length === 0 && rivals.length === 1 ? rivals : [...new Set(fitting)];
}

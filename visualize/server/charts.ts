import type { AnyStateMachine } from 'xstate';
import type { ChartGraph } from '../chart/graph.ts';
import type { IndexedChart } from '../trace/recorder.ts';
import { visibleGraph } from '../trace/visible.ts';

/** The charts of a trace. A host that builds its machine for each request still has one. */
export class Charts {
  readonly all: ChartGraph[] = [];
  readonly #known = new WeakMap<object, IndexedChart>();

  of(machine: AnyStateMachine): IndexedChart {
    const known = this.#known.get(machine.config);
    if (known) return known;
    const graph = visibleGraph(machine);
    const json = JSON.stringify(graph);
    const found = this.all.findIndex((chart) => chart.id === graph.id && JSON.stringify(chart) === json);
    const indexed = { graph, index: found < 0 ? this.all.push(graph) - 1 : found };
    this.#known.set(machine.config, indexed);
    return indexed;
  }
}

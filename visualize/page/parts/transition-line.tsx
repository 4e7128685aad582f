import type { ReactElement } from 'react';
import type { ChartGraph } from '../../chart/graph.ts';

/** Transitions of a chart, each with the guard that chose it. */
export function TransitionLine({ graph, taken }: { graph: ChartGraph; taken: number[] }): ReactElement {
  const keyOf = (id: string): string | undefined => graph.states.find((state) => state.id === id)?.key;
  const transitions = taken.flatMap((index) => graph.transitions[index] ?? []);
  return (
    <span className="transition">
      {transitions.map(({ key, source, targets, trigger, guard, order = 1, actions }) => (
        <span key={key}>
          <b>{keyOf(source)}</b>
          {targets.length > 0 && <span className="arrow"> → </span>}
          <b>{targets.map(keyOf).join(', ')}</b> {trigger && <span className="faint">on {trigger} </span>}
          {(guard || order > 1) && <span className="guard-chip">{guard ?? 'else'}</span>}
          {actions.length > 0 && <span className="faint actions"> / {actions.join(', ')}</span>}
        </span>
      ))}
    </span>
  );
}

import type { ReactElement } from 'react';
import { type Step, stateNames } from '../model/timeline.ts';

/** What a step did, with the guard that chose it. */
export function TransitionLine({ step }: { step: Step }): ReactElement {
  const { states, transitions } = step.actor.graph;
  const keyOf = (id: string): string | undefined => states.find((state) => state.id === id)?.key;
  const taken = step.taken.flatMap((index) => transitions[index] ?? []);
  return (
    <span className="transition">
      {taken.length === 0 && <b>{stateNames(step)}</b>}
      {taken.map(({ key, source, targets, trigger, guard, order = 1, actions }) => (
        <span key={key}>
          <b>{keyOf(source)}</b>
          {targets.length > 0 && <span className="arrow"> → </span>}
          <b>{targets.map(keyOf).join(', ')}</b> {trigger && <span className="faint">on {trigger} </span>}
          {(guard || order > 1) && <span className="guard-chip">{guard ?? 'else'}</span>}
          {actions.length > 0 && <span className="faint"> / {actions.join(', ')}</span>}
        </span>
      ))}
    </span>
  );
}

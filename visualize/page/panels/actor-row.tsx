import type { ReactElement } from 'react';
import { type Actor, stateNames, stepAt, toneAt } from '../model/actor.ts';
import type { Timeline } from '../model/timeline.ts';

const ENDINGS: Partial<Record<string, string>> = { error: 'threw in ', stopped: 'stopped in ' };

interface ActorRowProps {
  timeline: Timeline;
  upTo: number;
  actors: Actor[];
  current: Actor;
  onPick(actor: Actor): void;
}

export function ActorRow({ timeline, upTo, actors, current, onPick }: ActorRowProps): ReactElement {
  return (
    <nav className="panel-head actors" aria-label="Actors">
      {actors.map((actor) => {
        const step = stepAt(actor, upTo);
        return (
          <button type="button" key={actor.number} aria-current={actor === current} onClick={() => onPick(actor)}>
            {timeline.nameOf(actor)}{' '}
            <span className={`state-name ${step ? toneAt(step) : 'plain'}`}>
              {step ? (ENDINGS[step.status ?? ''] ?? '') + stateNames(step) : 'not started'}
            </span>
          </button>
        );
      })}
    </nav>
  );
}

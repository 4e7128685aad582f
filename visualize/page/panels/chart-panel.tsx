import { type ReactElement, useState } from 'react';
import type { Drawing } from '../../protocol.ts';
import type { Span } from '../model/spans.ts';
import { type Actor, type Moment, stateNames, stepsTaken, type Timeline } from '../model/timeline.ts';
import { TransitionLine } from '../parts/transition-line.tsx';
import { ChartCanvas } from './chart-canvas.tsx';

const MAX_LISTED = 24;

interface ChartPanelProps {
  timeline: Timeline;
  moment: Moment;
  drawings: Drawing[];
  /** The Exchange in hand, whose chart is shown until the reader picks another actor. */
  exchange: Span | undefined;
  selected: Span | undefined;
}

export function ChartPanel({ timeline, moment, drawings, exchange, selected }: ChartPanelProps): ReactElement {
  const [picked, pick] = useState<Actor>();
  const usual = (exchange && timeline.actorOf(exchange)) ?? (timeline.actors[0] as Actor);
  const actor = picked ?? usual;
  const listed = new Set([usual, actor, ...timeline.activeActors(moment).slice(0, MAX_LISTED)]);
  listed.add((selected && timeline.actorOf(selected)) ?? usual);
  const count = stepsTaken(actor, moment);
  const current = actor.steps[count - 1];
  const moved = actor.steps.slice(Math.max(0, count - 2), count).findLast(({ taken }) => taken.length > 0) ?? current;
  const drawing = drawings[actor.chart];
  return (
    <section className="panel chart" aria-label="Chart">
      <nav className="panel-head actors" aria-label="Actors">
        {[...listed]
          .sort((a, b) => a.number - b.number)
          .map((each) => {
            const step = each.steps[stepsTaken(each, moment) - 1];
            return (
              <button
                type="button"
                key={each.number}
                aria-current={each === actor}
                onClick={() => pick(each === usual ? undefined : each)}
              >
                {each.name} <span className="state-name">{step ? stateNames(step) : 'not started'}</span>
              </button>
            );
          })}
      </nav>
      {drawing && 'svg' in drawing ? (
        <ChartCanvas
          key={actor.chart}
          svg={drawing.svg}
          graph={actor.graph}
          active={current?.active}
          taken={moved?.taken}
        />
      ) : (
        <p className="empty">{drawing ? `This chart cannot be drawn: ${drawing.problem}` : 'Drawing the chart…'}</p>
      )}
      <div className="last-transition" role="note" aria-label="Last transition">
        <span className="caption">{moved?.taken.length ? 'Last transition' : 'State'}</span>
        {moved && <TransitionLine step={moved} />}
      </div>
    </section>
  );
}

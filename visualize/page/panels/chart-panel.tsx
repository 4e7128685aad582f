import { type ReactElement, useMemo, useState } from 'react';
import { foldingFor, foldingsOf } from '../../chart/foldings.ts';
import type { Drawing } from '../../protocol.ts';
import { type Actor, stateNames, toneAt } from '../model/actor.ts';
import type { Explanation } from '../model/ending.ts';
import { countBefore, type Span } from '../model/span.ts';
import type { Moment, Timeline } from '../model/timeline.ts';
import { IconButton } from '../parts/icon.tsx';
import { TransitionLine } from '../parts/transition-line.tsx';
import { ActorRow } from './actor-row.tsx';
import { ChartCanvas } from './chart-canvas.tsx';
import { Offer } from './offer.tsx';

const MAX_LISTED = 24;

interface ChartPanelProps {
  timeline: Timeline;
  moment: Moment;
  drawings: Drawing[][];
  /** The Exchange in hand, whose chart, or whose workflow's, is shown until the reader picks another actor. */
  exchange: Span | undefined;
  explanation: Explanation | undefined;
  selected: Span | undefined;
}

export function ChartPanel(props: ChartPanelProps): ReactElement {
  const { timeline, moment, exchange, selected } = props;
  const { upTo } = moment;
  const [picked, pick] = useState<Actor>();
  const loop = (exchange && timeline.actorOf(exchange, upTo)) ?? (timeline.actors[0] as Actor);
  const usual = loop.workflow ?? loop;
  const actor = picked ?? usual;
  const its = (selected && timeline.actorOf(selected, upTo)) ?? usual;
  const listed = new Set([loop, usual, actor, its]);
  for (const each of timeline.actorsAt(moment).slice(-MAX_LISTED)) listed.add(each);
  return (
    <section className="panel chart" aria-label="Chart">
      <ActorRow
        timeline={timeline}
        upTo={upTo}
        actors={[...listed].sort((a, b) => a.number - b.number)}
        current={actor}
        onPick={(each) => pick(each === usual ? undefined : each)}
      />
      <ActorChart key={actor.chart} {...props} actor={actor} />
    </section>
  );
}

function ActorChart({ actor, moment, drawings, explanation }: ChartPanelProps & { actor: Actor }): ReactElement {
  const { graph, steps } = actor;
  const foldings = useMemo(() => foldingsOf(graph), [graph]);
  const [isWhole, setIsWhole] = useState(false);
  const [opened, setOpened] = useState<{ id: string; at: number }>();
  const count = countBefore(steps, moment.upTo);
  const current = steps[count - 1];
  const moved = steps.slice(Math.max(0, count - 2), count).findLast(({ taken }) => taken.length > 0);
  // The very last transition only picks the final state. The reader wants the one that decided it.
  const decisive = explanation?.actor === actor ? explanation.decisive : undefined;
  const taken = decisive === undefined ? (current?.error ? [] : (moved?.taken ?? [])) : [decisive];
  const active = current?.active ?? [];
  const innermost = graph.states[Math.max(0, ...active)]?.id ?? '';
  const shown = graph.transitions[decisive ?? -1]?.source ?? innermost;
  const wanted = isWhole ? foldings.length - 1 : foldingFor(graph, foldings, opened?.at === count ? opened.id : shown);
  // The picture in view stays until the next one is drawn, and so does the reader's zoom.
  const [index, setIndex] = useState(wanted);
  if (index !== wanted && drawings[actor.chart]?.[wanted]) setIndex(wanted);
  const [drawing, folding] = [drawings[actor.chart]?.[index], foldings[index]];
  return (
    <>
      {drawing && 'svg' in drawing && folding ? (
        <ChartCanvas
          svg={drawing.svg}
          lighting={{ graph, folding, active, taken }}
          tone={current ? toneAt(current) : 'good'}
          onUnfold={(id) => setOpened({ id, at: count })}
        >
          {foldings.length > 1 && (
            <IconButton
              icon="labels"
              label="Show every state and guard"
              isPressed={isWhole}
              onClick={() => setIsWhole(!isWhole)}
            />
          )}
        </ChartCanvas>
      ) : (
        <p className="empty">
          {drawing && 'problem' in drawing ? `This chart cannot be drawn: ${drawing.problem}` : 'Drawing the chart…'}
        </p>
      )}
      {current?.offer && (
        <section className="on-offer" aria-label="On offer">
          <span className="caption">On offer</span>
          <Offer tools={current.offer.tools} />
          {current.offer.guidance && <span className="caption">Guidance</span>}
          {current.offer.guidance}
        </section>
      )}
      <div className="last-transition" role="note" aria-label="Last transition">
        <span className="caption">
          {current?.error ? 'Threw' : decisive !== undefined ? 'Decided by' : taken.length > 0 ? 'Last' : 'State'}
        </span>
        {taken.length > 0 ? (
          <TransitionLine graph={graph} taken={taken} />
        ) : (
          <b className="transition clip">{current && (current.error ?? stateNames(current))}</b>
        )}
      </div>
    </>
  );
}

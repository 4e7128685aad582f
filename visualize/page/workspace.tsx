import { type ReactElement, useEffect, useReducer, useState } from 'react';
import type { Place } from './model/choice.ts';
import type { Connection } from './model/connection.ts';
import { explanationOf } from './model/ending.ts';
import { rootOf, type Span } from './model/span.ts';
import type { Timeline } from './model/timeline.ts';
import { ChartPanel } from './panels/chart-panel.tsx';
import { Details } from './panels/details.tsx';
import { TranscriptPanel } from './panels/transcript-panel.tsx';
import { Transport } from './panels/transport.tsx';
import { WaitingCall } from './panels/waiting-call.tsx';
import { Waterfall } from './panels/waterfall.tsx';

const CLOCK_MS = 100;

interface WorkspaceProps {
  connection: Connection;
  timeline: Timeline;
  /** The Exchange to begin at. */
  exchangeId: string | undefined;
  /** The reader has done something in this track. */
  onUse(): void;
  /** Told which Exchange is in view. */
  onExchange(exchangeId: string | undefined): void;
  onOpen(place: Place): void;
  onCompare(other: Place): void;
}

/** The panels of one track, all at the same step. */
export function Workspace(props: WorkspaceProps): ReactElement {
  const { connection, timeline, onUse, onExchange, onOpen, onCompare } = props;
  const { spans, steps } = timeline;
  const wanted = spans.exchanges.get(props.exchangeId ?? '');
  const earlier = wanted === spans.roots.at(-1) ? undefined : wanted;
  const [cursor, setCursor] = useState(earlier?.end && timeline.stepOf(earlier.end.index));
  const [selected, select] = useState(earlier);
  const isFollowing = cursor === undefined;
  const isTicking = connection.controls(timeline) && isFollowing && spans.hasOpenExchange;
  const still = timeline.momentAt(cursor ?? steps.length);
  const moment = isTicking ? { ...still, time: Math.max(still.time, Date.now()) } : still;
  const latest = spans.roots.findLast(({ start }) => start.index < moment.upTo) ?? spans.roots[0];
  const exchange: Span | undefined = selected ? rootOf(selected) : latest;
  const explanation = exchange && explanationOf(timeline, exchange, moment.upTo);

  const [, tick] = useReducer((count: number) => count + 1, 0);
  useEffect(() => {
    const timer = isTicking ? setInterval(tick, CLOCK_MS) : undefined;
    return () => clearInterval(timer);
  }, [isTicking]);

  const exchangeId = (selected ?? exchange)?.exchangeId;
  useEffect(() => onExchange(exchangeId), [onExchange, exchangeId]);

  /** At the last step, the page follows whatever comes next. */
  function seek(step: number): void {
    onUse();
    setCursor(step >= steps.length - 1 ? undefined : Math.max(0, step));
  }

  const view = { timeline, moment };
  const focus = { explanation, selected };
  return (
    <main className="workspace" onPointerDownCapture={onUse} onFocusCapture={onUse} onWheelCapture={onUse}>
      <ChartPanel {...view} {...focus} drawings={connection.drawings} exchange={exchange} />
      <Waterfall {...view} isFollowing={isFollowing} selected={selected} onSelect={select} />
      <TranscriptPanel {...view} onSelect={select}>
        {connection.controls(timeline) && <WaitingCall timeline={timeline} send={connection.send} />}
      </TranscriptPanel>
      <Details
        {...view}
        {...focus}
        connection={connection}
        onSelect={select}
        onSeek={seek}
        onOpen={onOpen}
        onCompare={onCompare}
      />
      <Transport {...view} connection={connection} isFollowing={isFollowing} onSeek={seek} />
    </main>
  );
}

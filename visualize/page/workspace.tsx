import { type ReactElement, useEffect, useReducer, useState } from 'react';
import type { Connection } from './model/connection.ts';
import type { Span } from './model/spans.ts';
import type { Timeline } from './model/timeline.ts';
import { Approvals } from './panels/approvals.tsx';
import { ChartPanel } from './panels/chart-panel.tsx';
import { Details } from './panels/details.tsx';
import { TranscriptPanel } from './panels/transcript-panel.tsx';
import { Transport } from './panels/transport.tsx';
import { Waterfall } from './panels/waterfall.tsx';

const CLOCK_MS = 100;

interface WorkspaceProps {
  connection: Connection;
  timeline: Timeline;
  /** The reader has done something in this track. */
  onUse(track: number): void;
  /** Told which Exchange is in view. */
  onExchange(exchangeId: string | undefined): void;
}

/** The panels of one track, all at the same step. */
export function Workspace({ connection, timeline, onUse, onExchange }: WorkspaceProps): ReactElement {
  const { spans, steps, id } = timeline;
  const [cursor, setCursor] = useState<number>();
  const [selected, select] = useState<Span>();
  const isLive = connection.status === 'live' && !timeline.isCut;
  const isTicking = isLive && cursor === undefined && spans.hasOpenExchange;
  const still = timeline.momentAt(cursor ?? steps.length);
  const moment = isTicking ? { ...still, time: Math.max(still.time, Date.now()) } : still;
  const exchange = spans.roots.findLast(({ start }) => start.index < moment.upTo) ?? spans.roots[0];

  const [, tick] = useReducer((count: number) => count + 1, 0);
  useEffect(() => {
    const timer = isTicking ? setInterval(tick, CLOCK_MS) : undefined;
    return () => clearInterval(timer);
  }, [isTicking]);

  const exchangeId = (selected ?? exchange)?.exchangeId;
  useEffect(() => onExchange(exchangeId), [onExchange, exchangeId]);

  /** At the last step, the page follows whatever comes next. */
  function seek(step: number): void {
    onUse(id);
    setCursor(step >= steps.length - 1 ? undefined : Math.max(0, step));
  }

  const view = { timeline, moment };
  return (
    <main className="workspace" onPointerDownCapture={() => onUse(id)} onFocusCapture={() => onUse(id)}>
      <ChartPanel {...view} drawings={connection.drawings} exchange={exchange} selected={selected} />
      <Waterfall {...view} selected={selected} onSelect={select} />
      <TranscriptPanel {...view} onSelect={select}>
        {isLive && <Approvals timeline={timeline} send={connection.send} />}
      </TranscriptPanel>
      <Details {...view} selected={selected} onSelect={select} onSeek={seek} />
      <Transport {...view} connection={connection} isFollowing={cursor === undefined} onSeek={seek} />
    </main>
  );
}

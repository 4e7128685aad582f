import { textOf } from '../../../src/index.ts';
import { dateAndTime } from '../parts/format.ts';
import type { Place } from './choice.ts';
import type { Connection } from './connection.ts';
import { latestEvent, promptOf, rootOf, type Span, statusOf } from './span.ts';
import type { Timeline } from './timeline.ts';

/** One row of the list: an Exchange, or a host's machine that has not begun one. */
export interface Listed {
  key: string;
  title: string;
  time: number;
  status: string;
  /** Absent until a stored conversation has been opened. */
  track?: number;
  exchangeId?: string;
  conversationId?: string;
}

const WAITS = ['paused', 'awaiting_approval', 'awaiting_result', 'suspended'];

export function isWaiting({ status }: Listed): boolean {
  return WAITS.includes(status);
}

export function isAt({ track, exchangeId }: Listed, place: Place | undefined): boolean {
  return place !== undefined && track === place.track && exchangeId === place.exchangeId;
}

/** The newest first. An Exchange that runs here and is in the store too is listed once, as it runs. */
export function listingOf(connection: Connection): Listed[] {
  const { timelines, stored, debug } = connection;
  const held = new Set(debug.holds.map(({ track }) => track));
  const recorded = [...timelines.values()]
    .filter(({ id, isLoaded }) => isLoaded && !connection.storedTracks.has(id))
    .flatMap((timeline) => rowsOf(timeline, held.has(timeline.id)));
  const here = new Set(recorded.map(({ conversationId, exchangeId }) => `${conversationId} ${exchangeId}`));
  const inStore = [...stored.values()].flatMap(({ id: conversationId, exchanges, track }) =>
    exchanges.flatMap(({ prompt: title, ...rest }) => {
      const key = `${conversationId} ${rest.exchangeId}`;
      return here.has(key) ? [] : { ...rest, key, title, conversationId, track };
    }),
  );
  return [...inStore, ...recorded].reverse().sort((a, b) => b.time - a.time);
}

export function titleOf({ rerun }: Timeline, exchange: Span): string {
  return (rerun ? 'Again: ' : '') + (textOf(promptOf(exchange)?.content ?? '') || exchange.exchangeId);
}

function rowsOf(timeline: Timeline, isHeld: boolean): Listed[] {
  const { id: track, spans, actors, steps, rerun } = timeline;
  const hostStatus = actors[0]?.steps.at(-1)?.status;
  if (spans.roots.length === 0) {
    const title = actors[0]?.name ?? '';
    return [{ key: `${track}`, track, title, time: steps[0]?.time ?? 0, status: hostStatus ?? 'idle' }];
  }
  const waiting = new Map([...spans.waiting].map((call) => [rootOf(call), statusOf(call)]));
  const statusFor = (span: Span): string =>
    span.end ? statusOf(span) : isHeld ? 'paused' : (waiting.get(span) ?? 'running');
  return spans.roots.map((span) => ({
    key: `${track} ${span.id}`,
    track,
    exchangeId: span.exchangeId,
    conversationId: latestEvent(span, 'exchange_start')?.conversationId,
    title: titleOf(timeline, span),
    time: (rerun ?? span.start).time,
    status: hostStatus === 'error' && span === spans.roots.at(-1) ? hostStatus : statusFor(span),
  }));
}

/** The rows that have every word of the query in their prompt, ids, time or status. */
export function matching(rows: Listed[], query: string): Listed[] {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return rows;
  return rows.filter((row) => {
    const { title, exchangeId, conversationId, time, status } = row;
    const about = [exchangeId, conversationId, dateAndTime(time), status, isWaiting(row) ? 'waiting waits' : ''];
    const text = `${title} ${about.join(' ')}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

import { type ReactElement, useMemo, useState } from 'react';
import type { Place } from '../model/choice.ts';
import { type Part, partsToCompare } from '../model/compared-parts.ts';
import type { Connection } from '../model/connection.ts';
import { titleOf } from '../model/listing.ts';
import { endingOf, type Span, statusOf } from '../model/span.ts';
import { Badge } from '../parts/badge.tsx';
import { Contrast } from '../parts/contrast.tsx';
import { Dialog } from '../parts/dialog.tsx';
import { dateAndTime, plural, spelledOut, tokens } from '../parts/format.ts';
import { LongText } from '../parts/long-text.tsx';

const PAGE = 100;

interface ComparisonProps {
  connection: Connection;
  places: [Place, Place];
  onClose(): void;
}

/** Two Exchanges side by side, from the first place where they differ. */
export function Comparison({ connection, places, onClose }: ComparisonProps): ReactElement {
  const [left, right] = [useCompared(connection, places[0]), useCompared(connection, places[1])];
  const [showsShared, setShowsShared] = useState(false);
  const [room, setRoom] = useState(PAGE);
  const length = Math.max(left.parts.length, right.parts.length);
  const pairs = Array.from({ length }, (_, index) => ({ index, a: left.parts[index], b: right.parts[index] }));
  const found = pairs.findIndex(({ a, b }) => !isSame(a, b));
  const shared = found < 0 ? length : found;
  const rest = pairs.slice(showsShared ? 0 : shared);
  return (
    <Dialog title="Compare" onClose={onClose}>
      <div className="pair">
        <Heading {...left} />
        <Heading {...right} />
      </div>
      <p className="divider">
        {found < 0 ? 'They do not differ.' : `They agree on ${plural(shared, 'part')}.`}{' '}
        {shared > 0 && (
          <button type="button" className="link" onClick={() => setShowsShared(!showsShared)}>
            {showsShared ? 'Hide' : 'Show'} what they share
          </button>
        )}
      </p>
      {rest.slice(0, room).map(({ index, a, b }) => (
        <section
          key={index}
          className={isSame(a, b) ? 'pair is-same' : 'pair'}
          aria-label={index === found ? 'First difference' : undefined}
        >
          {index === found && <h3 className="caption">First difference</h3>}
          <Side part={a} other={b} />
          <Side part={b} other={a} />
        </section>
      ))}
      {rest.length > room && (
        <button type="button" className="link" onClick={() => setRoom(room * 4)}>
          {rest.length - room} more
        </button>
      )}
    </Dialog>
  );
}

interface Compared {
  exchange?: Span;
  title?: string;
  parts: Part[];
}

function useCompared({ timelines }: Connection, { track, exchangeId = '' }: Place): Compared {
  const timeline = timelines.get(track);
  const count = timeline?.entries.length;
  return useMemo(() => {
    const exchange = timeline?.spans.exchanges.get(exchangeId);
    if (!timeline || !exchange || !count) return { parts: [] };
    return { exchange, title: titleOf(timeline, exchange), parts: partsToCompare(timeline, exchange) };
  }, [timeline, exchangeId, count]);
}

function isSame(a: Part | undefined, b: Part | undefined): boolean {
  return a?.label === b?.label && a?.text === b?.text;
}

function Heading({ exchange, title }: Compared): ReactElement {
  if (!exchange) return <p className="faint">Loading…</p>;
  const result = endingOf(exchange)?.event.result;
  return (
    <p className="summary">
      <b className="clip">{title}</b>
      <Badge status={statusOf(exchange)} />
      <span>{dateAndTime(exchange.start.time)}</span>
      <span className="faint">{result && `${plural(result.turns, 'turn')}, ${tokens(result.usage)} tokens`}</span>
    </p>
  );
}

function Side({ part, other }: { part: Part | undefined; other: Part | undefined }): ReactElement {
  if (!part) return <div />;
  const { label } = part;
  const text = spelledOut(part.text);
  const isVariant = other?.label === label && other.text !== part.text;
  return (
    <div className="code">
      <b>{label}</b>
      {isVariant ? <Contrast text={text} other={spelledOut(other.text)} /> : <LongText text={text} limit={300} />}
    </div>
  );
}

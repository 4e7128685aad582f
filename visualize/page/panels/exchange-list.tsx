import { type ReactElement, useMemo, useState } from 'react';
import type { Place } from '../model/choice.ts';
import type { Connection } from '../model/connection.ts';
import { isAt, isWaiting, type Listed, matching } from '../model/listing.ts';
import { toneOf } from '../parts/badge.tsx';
import { dateAndTime, plural } from '../parts/format.ts';
import { IconButton } from '../parts/icon.tsx';
import { useRowsInView } from '../parts/rows-in-view.ts';

const ROW = 48;

interface ExchangeListProps {
  connection: Connection;
  rows: Listed[];
  inView: Place | undefined;
  onOpen(row: Partial<Listed>): void;
  onCompare(row: Listed): void;
}

export function ExchangeList({ connection, rows, inView, onOpen, onCompare }: ExchangeListProps): ReactElement {
  const { store, send } = connection;
  const [query, setQuery] = useState('');
  const found = useMemo(() => matching(rows, query), [rows, query]);
  const { scroller, first, last, measure } = useRowsInView(ROW);
  const today = dateAndTime(Date.now()).slice(0, 11);
  return (
    <nav className="panel list" aria-label="Exchanges">
      <div className="panel-head">
        <input
          type="search"
          aria-label="Search"
          placeholder="Prompt, id, time or status"
          value={query}
          onChange={(event) => {
            setQuery(event.target.value);
            scroller.current?.scrollTo(0, 0);
          }}
        />
      </div>
      <div ref={scroller} className="rows" onScroll={measure}>
        <ul style={{ height: found.length * ROW, paddingTop: first * ROW }}>
          {found.slice(first, last).map((row) => (
            <li key={row.key} className={toneOf(row.status)} data-waits={isWaiting(row) || undefined}>
              <button
                type="button"
                className="open"
                aria-current={isAt(row, inView)}
                title={[row.title.slice(0, 300), row.conversationId ?? [], row.exchangeId ?? []].flat().join('\n')}
                onClick={() => onOpen(row)}
              >
                <span className="dot" />
                <span className="clip">{row.title.slice(0, 100)}</span>
                <span className="about clip">
                  <span className="status">{row.status.replaceAll('_', ' ')}</span>{' '}
                  {row.time > 0 && dateAndTime(row.time).replace(today, '')}
                </span>
              </button>
              {inView?.exchangeId && row.exchangeId && !isAt(row, inView) && (
                <IconButton icon="compare" label="Compare with the one in view" onClick={() => onCompare(row)} />
              )}
            </li>
          ))}
        </ul>
      </div>
      <footer>
        {store?.problem && <p role="alert">The store cannot be read: {store.problem}</p>}
        <span>{query ? `${found.length} of ${rows.length}` : plural(rows.length, 'Exchange')}</span>
        {store?.hasMore && (
          <button type="button" className="link" onClick={() => send({ type: 'more' })}>
            List older ones
          </button>
        )}
        {store?.hasMore && query.trim() && found.length === 0 && (
          <button type="button" className="link" onClick={() => onOpen({ conversationId: query.trim() })}>
            Open the conversation with this id
          </button>
        )}
      </footer>
    </nav>
  );
}

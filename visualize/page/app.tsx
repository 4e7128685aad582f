import { type ReactElement, useMemo, useState, useSyncExternalStore } from 'react';
import { type Place, useChoice } from './model/choice.ts';
import type { Connection } from './model/connection.ts';
import { type Listed, listingOf } from './model/listing.ts';
import { rootOf } from './model/span.ts';
import { Comparison } from './panels/comparison.tsx';
import { ExchangeList } from './panels/exchange-list.tsx';
import { Header } from './panels/header.tsx';
import { Boundary } from './parts/boundary.tsx';
import { Workspace } from './workspace.tsx';

export function App({ connection }: { connection: Connection }): ReactElement {
  const version = useSyncExternalStore(connection.subscribe, connection.getVersion);
  // The connection changes in place, and counts its changes.
  const rows = useMemo(() => listingOf(connection), [connection, version]);
  const { choice, timeline, pick, keep } = useChoice(connection);
  const [exchangeId, setExchangeId] = useState<string>();
  const [compared, setCompared] = useState<[Place, Place]>();
  const [wantsList, setWantsList] = useState<boolean>();
  const showsList = wantsList ?? (connection.status !== 'saved' || rows.length > 1);
  const exchange = timeline?.spans.exchanges.get(exchangeId ?? '');
  const inView = timeline && { track: timeline.id, exchangeId: exchange && rootOf(exchange).exchangeId };

  /** A stored conversation is read whole only once it is wanted. */
  async function placeOf({ track, conversationId, exchangeId }: Partial<Listed>): Promise<Place | undefined> {
    const isHere = connection.timelines.has(track ?? -1) || conversationId === undefined;
    const found = isHere ? track : (await connection.send({ type: 'open', conversationId }))?.track;
    return found === undefined ? undefined : { track: found, exchangeId };
  }

  function compare(other: Place | undefined): void {
    keep();
    if (inView && other) setCompared([inView, other]);
  }

  return (
    <>
      <Header
        connection={connection}
        exchangeId={exchangeId}
        inView={inView}
        rows={rows}
        showsList={showsList}
        onToggleList={setWantsList}
      />
      <div className="frame">
        {showsList && (
          <ExchangeList
            connection={connection}
            rows={rows}
            inView={inView}
            onOpen={(row) => placeOf(row).then((place) => place && pick(place))}
            onCompare={(row) => placeOf(row).then(compare)}
          />
        )}
        {timeline ? (
          <Boundary key={`${timeline.id} ${choice.picks}`}>
            <Workspace
              connection={connection}
              timeline={timeline}
              exchangeId={choice.exchangeId}
              onUse={keep}
              onExchange={setExchangeId}
              onOpen={pick}
              onCompare={compare}
            />
          </Boundary>
        ) : (
          <main className="empty">
            <h2>{connection.status === 'live' && rows.length === 0 ? 'Waiting for an Exchange' : 'Nothing is open'}</h2>
            <p>Pass the inspector's callback to an agent, or to your root actor.</p>
            <code>{'createAgent({ client, model, inspect })'}</code>
          </main>
        )}
      </div>
      {compared && <Comparison connection={connection} places={compared} onClose={() => setCompared(undefined)} />}
    </>
  );
}

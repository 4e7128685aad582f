import { type ReactElement, useState, useSyncExternalStore } from 'react';
import type { Connection } from './model/connection.ts';
import { Header } from './panels/header.tsx';
import { Boundary } from './parts/boundary.tsx';
import { Workspace } from './workspace.tsx';

export function App({ connection }: { connection: Connection }): ReactElement {
  useSyncExternalStore(connection.subscribe, connection.getVersion);
  const [chosen, choose] = useState<number>();
  const timelines = [...connection.timelines.values()].filter(({ steps }) => steps.length > 0);
  // The page follows the newest track only until the reader turns to one.
  const timeline = timelines.find(({ id }) => id === chosen) ?? timelines.at(-1);
  const [exchangeId, setExchangeId] = useState<string>();
  return (
    <>
      <Header
        connection={connection}
        timelines={timelines}
        timeline={timeline}
        exchangeId={exchangeId}
        onChoose={choose}
      />
      {timeline ? (
        <Boundary key={timeline.id}>
          <Workspace connection={connection} timeline={timeline} onUse={choose} onExchange={setExchangeId} />
        </Boundary>
      ) : (
        <main className="empty">
          <h2>{connection.status === 'live' ? 'Waiting for an Exchange' : 'Nothing to show yet'}</h2>
          <p>Pass the inspector's callback to an agent, or to your root actor.</p>
          <code>{'createAgent({ client, model, inspect })'}</code>
        </main>
      )}
    </>
  );
}

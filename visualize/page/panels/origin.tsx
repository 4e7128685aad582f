import type { ReactElement } from 'react';
import type { RerunEntry } from '../../trace/trace.ts';
import type { Place } from '../model/choice.ts';
import type { Connection } from '../model/connection.ts';
import { latestEvent } from '../model/span.ts';
import type { Timeline } from '../model/timeline.ts';
import { Why } from './why.tsx';

interface OriginProps {
  connection: Connection;
  timeline: Timeline;
  rerun: RerunEntry;
  onCompare(other: Place): void;
}

/** Says that an Exchange is a fork, and leads to its original. */
export function Origin({
  connection,
  timeline,
  rerun: { exchangeId, of, changed },
  onCompare,
}: OriginProps): ReactElement {
  const original = [...connection.timelines.values()].findLast(({ id, spans }) => {
    const exchange = id < timeline.id && spans.exchanges.get(exchangeId);
    return exchange && latestEvent(exchange, 'exchange_start')?.conversationId === of;
  });
  const what = changed.map((name) => (name === 'system' ? 'system prompt' : name)).join(' and ');
  return (
    <Why title={what ? `Run again, with another ${what}` : 'Run again, unchanged'} tone="busy">
      {original && (
        <button type="button" className="link" onClick={() => onCompare({ track: original.id, exchangeId })}>
          Compare with the original
        </button>
      )}
    </Why>
  );
}

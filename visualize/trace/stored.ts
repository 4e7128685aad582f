import type { Store } from '../../src/index.ts';
import { loadLog } from '../../src/inspection/index.ts';
import { toGraph } from '../chart/graph.ts';
import { StoredTrack } from './stored-track.ts';
import { type Entry, type Trace, traceWith } from './trace.ts';
import { TrackWriter } from './track-writer.ts';

/**
 * The trace of a stored conversation. A store keeps facts and no snapshots, so this trace has the Exchange's chart
 * alone, without context, and a transition is lit only where no other leads to the same state.
 */
export async function traceOf(store: Store, conversationId: string): Promise<Trace> {
  const records = await loadLog(store, conversationId);
  const entries: Entry[] = [];
  const graph = toGraph('exchange');
  new StoredTrack(conversationId, new TrackWriter((entry) => entries.push(entry)), { graph, index: 0 }).add(records);
  return traceWith([graph], [entries]);
}

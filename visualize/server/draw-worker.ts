import { parentPort } from 'node:worker_threads';
import { messageOf } from '../../src/thrown.ts';
import type { ChartGraph } from '../chart/graph.ts';
import { readSavedGraph } from '../chart/saved-graph.ts';
import { drawGraph } from '../chart/svg.ts';
import type { Drawing } from '../protocol.ts';

parentPort?.on('message', async (graph: ChartGraph) => {
  const drawing: Drawing = await drawGraph(readSavedGraph(graph)).then(
    (svg) => ({ svg }),
    (error: unknown) => ({ problem: messageOf(error) }),
  );
  parentPort?.postMessage(drawing);
});

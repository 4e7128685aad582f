import { parentPort } from 'node:worker_threads';
import { messageOf } from '../../src/history/json.ts';
import type { ChartGraph } from '../chart/graph.ts';
import { toSvg } from '../chart/svg.ts';
import type { Drawing } from '../protocol.ts';

/** One at a time, so that the first pictures are not held up by the large one that follows them. */
let last = Promise.resolve();

parentPort?.on('message', ({ index, graph }: { index: number; graph: ChartGraph }) => {
  last = last.then(async () => {
    const drawing: Drawing = await toSvg(graph).then(
      (svg) => ({ svg }),
      (error: unknown) => ({ problem: messageOf(error) }),
    );
    parentPort?.postMessage({ index, drawing });
  });
});

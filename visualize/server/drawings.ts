import { Worker } from 'node:worker_threads';
import { messageOf } from '../../src/history/json.ts';
import { foldedGraph, foldingsOf } from '../chart/folds.ts';
import type { ChartGraph } from '../chart/graph.ts';
import type { Drawing } from '../protocol.ts';
import { builtFile } from './built.ts';

/** Draws each chart once. Layout takes long enough to stall a stream, so it has a thread of its own. */
export class Drawings {
  readonly #drawings = new Map<ChartGraph, Promise<Drawing>[]>();
  readonly #waiting: ((drawing: Drawing) => void)[] = [];
  #worker: Worker | undefined;

  /** A picture for each of the chart's foldings. */
  get(graph: ChartGraph): Promise<Drawing>[] {
    const drawings =
      this.#drawings.get(graph) ?? foldingsOf(graph).map((folding) => this.#draw(foldedGraph(graph, folding)));
    this.#drawings.set(graph, drawings);
    return drawings;
  }

  async close(): Promise<void> {
    await this.#worker?.terminate();
  }

  #draw(graph: ChartGraph): Promise<Drawing> {
    return new Promise((resolve) => {
      this.#worker ??= this.#start();
      this.#worker.postMessage({ index: this.#waiting.push(resolve) - 1, graph });
    });
  }

  #start(): Worker {
    return new Worker(builtFile('server/draw-worker.js'), { execArgv: [] })
      .on('message', ({ index, drawing }: { index: number; drawing: Drawing }) => this.#waiting[index]?.(drawing))
      .on('error', (error) => {
        this.#worker = undefined;
        for (const resolve of this.#waiting) resolve({ problem: messageOf(error) });
      });
  }
}

import { Worker } from 'node:worker_threads';
import { messageOf } from '../../src/history/json.ts';
import type { ChartGraph } from '../chart/graph.ts';
import type { Drawing } from '../protocol.ts';
import { builtFile } from './built.ts';

/** Draws each chart once. Layout takes long enough to stall a stream, so it has a thread of its own. */
export class Drawings {
  readonly #drawings = new Map<ChartGraph, Promise<Drawing>>();
  readonly #waiting = new Map<number, (drawing: Drawing) => void>();
  #worker: Worker | undefined;

  get(graph: ChartGraph): Promise<Drawing> {
    const index = this.#drawings.size;
    const drawing =
      this.#drawings.get(graph) ??
      new Promise((resolve) => {
        this.#waiting.set(index, resolve);
        this.#worker ??= this.#start();
        this.#worker.postMessage({ index, graph });
      });
    this.#drawings.set(graph, drawing);
    return drawing;
  }

  async close(): Promise<void> {
    await this.#worker?.terminate();
  }

  #start(): Worker {
    return new Worker(builtFile('server/draw-worker.js'), { execArgv: [] })
      .on('message', ({ index, drawing }: { index: number; drawing: Drawing }) => this.#waiting.get(index)?.(drawing))
      .on('error', (error) => {
        this.#worker = undefined;
        for (const resolve of this.#waiting.values()) resolve({ problem: messageOf(error) });
      });
  }
}

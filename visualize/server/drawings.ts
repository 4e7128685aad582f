import { Worker } from 'node:worker_threads';
import { messageOf } from '../../src/thrown.ts';
import { foldedGraph, foldingsOf } from '../chart/foldings.ts';
import type { ChartGraph } from '../chart/graph.ts';
import type { Drawing } from '../protocol.ts';
import { builtFile } from './built.ts';

/** By the JSON of the graph. All the inspectors of a process draw the loop's own charts, and need do so only once. */
const drawn = new Map<string, Drawing>();

interface Job {
  graph: ChartGraph;
  resolve(drawing: Drawing): void;
}

/** Draws each chart once. Layout takes long enough to stall a stream, so it has a thread of its own. */
export class Drawings {
  readonly #drawings = new Map<ChartGraph, Promise<Drawing>[]>();
  readonly #queue: Job[] = [];
  #current: Job | undefined;
  #worker: Worker | undefined;

  /** A picture for each of the chart's foldings. */
  get(graph: ChartGraph): Promise<Drawing>[] {
    const drawings =
      this.#drawings.get(graph) ?? foldingsOf(graph).map((folding) => this.#draw(foldedGraph(graph, folding)));
    this.#drawings.set(graph, drawings);
    return drawings;
  }

  async close(): Promise<void> {
    this.#queue.length = 0;
    await this.#worker?.terminate();
  }

  #draw(graph: ChartGraph): Promise<Drawing> {
    const known = drawn.get(JSON.stringify(graph));
    if (known) return Promise.resolve(known);
    return new Promise((resolve) => {
      this.#queue.push({ graph, resolve });
      this.#next();
    });
  }

  /** The smallest first, so that a chart with every label does not hold up those that the page shows by default. */
  #next(): void {
    if (this.#current) return;
    this.#current = this.#queue.sort((a, b) => b.graph.transitions.length - a.graph.transitions.length).pop();
    if (!this.#current) return;
    this.#worker ??= new Worker(builtFile('server/draw-worker.js'), { execArgv: [] })
      .on('message', (drawing: Drawing) => this.#finish(drawing))
      .on('error', (error) => {
        this.#worker = undefined;
        this.#finish({ problem: messageOf(error) });
      });
    this.#worker.postMessage(this.#current.graph);
  }

  #finish(drawing: Drawing): void {
    if (this.#current && 'svg' in drawing) drawn.set(JSON.stringify(this.#current.graph), drawing);
    this.#current?.resolve(drawing);
    this.#current = undefined;
    this.#next();
  }
}

import { once } from 'node:events';
import { resolve } from 'node:path';
import type { Cell } from '../cell/main.ts';
import type { Workload } from '../cell/workload.ts';
import { CellProcess, type Figure, forkFile } from './cell-process.ts';
import { amount } from './format.ts';
import { interleave } from './interleave.ts';
import type { Options } from './options.ts';

const PROFILE_TIMEOUT_SECONDS = 120;

/** Runs `use` while a server plays the workload over loopback HTTP. */
export async function withServer<T>(workload: Workload, use: (port: number) => Promise<T>): Promise<T> {
  const server = forkFile('server.ts', workload);
  try {
    const [port] = await once(server, 'message');
    return await use(port);
  } finally {
    server.kill();
  }
}

/** The CPU time and the promoted bytes of one Exchange in each of these cells, measured side by side. */
export async function measureCpu(
  cells: Cell[],
  { timeout, warmUp }: Options,
): Promise<{ figure: Figure; promoted: Figure }[]> {
  const running = cells.map((cell) => new CellProcess(cell, timeout));
  const figures = await interleave(running, warmUp);
  return Promise.all(
    running.map(async (cell, index) => {
      const promoted = await cell.read('promoted');
      const failure = await cell.finish();
      return { figure: failure ?? figures[index] ?? Number.NaN, promoted: failure ?? promoted ?? Number.NaN };
    }),
  );
}

/** A figure that takes a single reading, in a fresh process. */
export async function measure(
  cell: Cell,
  meter: 'wall' | 'liveHeap' | 'keptHeap',
  timeoutSeconds: number,
): Promise<Figure> {
  const running = new CellProcess(cell, timeoutSeconds);
  const figure = await running.read(meter);
  return (await running.finish()) ?? figure ?? Number.NaN;
}

/** Writes a CPU profile of the cell under this name, and says where it is. */
export async function profileAs(name: string, cell: Cell): Promise<string> {
  const file = resolve(`${name}.cpuprofile`);
  const running = new CellProcess(cell, PROFILE_TIMEOUT_SECONDS);
  const each = await running.read('profile', file);
  const figure = (await running.finish()) ?? each ?? Number.NaN;
  if (!Number.isFinite(figure)) throw new Error(`There is no profile, because the cell ${amount(figure, 'cpu')}.`);
  return `${amount(figure, 'cpu')} for each Exchange under the profiler: ${file}`;
}

import { setImmediate as nextTask, setTimeout as sleep } from 'node:timers/promises';
import { median } from './median.ts';
import type { Trial } from './trial.ts';

type Run = () => Promise<unknown>;

const WARM_UP_MS = 2000;
const SAMPLE_MS = 120;
const MEASURE_MS = 600;

function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** The mean CPU time of `run`, which is called at least once, and until the budget is spent. */
export async function spend(run: Run, budgetMs: number): Promise<number> {
  const start = cpuMs();
  let runs = 0;
  do {
    await run();
    // An endpoint in process never yields to the event loop, as a network does.
    await nextTask();
    runs++;
  } while (cpuMs() - start < budgetMs);
  return (cpuMs() - start) / runs;
}

export const warmUp = (run: Run): Promise<number> => spend(run, WARM_UP_MS);

async function settledHeap(): Promise<number> {
  if (!globalThis.gc) throw new Error('Measuring the heap needs node --expose-gc.');
  for (let pass = 0; pass < 3; pass++) {
    await sleep(10);
    globalThis.gc();
  }
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

/** Milliseconds of CPU for one Exchange, over all of the process's threads. */
async function cpu(run: Run): Promise<number> {
  const cold = await warmUp(run);
  // Beside an Exchange this long, compilation is too small to be worth a second one.
  if (cold > 2 * WARM_UP_MS) return cold;
  const samples: number[] = [];
  const start = cpuMs();
  while (cpuMs() - start < MEASURE_MS) samples.push(await spend(run, SAMPLE_MS));
  return median(samples);
}

/** Milliseconds from start to end of the second Exchange. */
async function wall(run: Run): Promise<number> {
  await run();
  const start = performance.now();
  await run();
  return performance.now() - start;
}

/** Bytes for each of many Exchanges that all wait in a tool. */
async function liveHeap(run: Run, trial: Trial): Promise<number> {
  const { live = 1 } = trial.workload;
  const whileHeld = async (): Promise<number> => {
    const release = Promise.withResolvers<void>();
    const allHeld = Promise.withResolvers<void>();
    let held = 0;
    trial.holdTool = () => {
      if (++held === live) allHeld.resolve();
      return release.promise;
    };
    const finished = Promise.all(Array.from({ length: live }, run));
    await Promise.race([allHeld.promise, finished]);
    const heap = await settledHeap();
    release.resolve();
    await finished;
    return heap;
  };
  // The first batch pays for compiled code, caches and sockets.
  await whileHeld();
  const idle = await settledHeap();
  return ((await whileHeld()) - idle) / live;
}

/** Bytes by which the heap has grown once the Exchanges are over. */
async function keptHeap(run: Run, trial: Trial): Promise<number> {
  const { repeats = 1 } = trial.workload;
  const heapAfter = async (exchanges: number): Promise<number> => {
    for (let done = 0; done < exchanges; done++) await spend(run, 0);
    return settledHeap();
  };
  await warmUp(run);
  // A young process is still shedding what it needed to start, which would hide a leak of that size.
  const before = await heapAfter(repeats / 10);
  return (await heapAfter(repeats)) - before;
}

export const meters = { cpu, wall, liveHeap, keptHeap } satisfies Record<
  string,
  (run: Run, trial: Trial) => Promise<number>
>;

export type Meter = keyof typeof meters;

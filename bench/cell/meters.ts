import { setImmediate as nextTask, setTimeout as sleep } from 'node:timers/promises';
import { GCProfiler, type GCProfilerResult } from 'node:v8';
import type { Trial } from './trial.ts';

type Run = () => Promise<unknown>;

export const WARM_UP_SECONDS = 5;
const PROMOTED_MS = 800;

function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Calls `run` at least once, and until the budget is spent. Times are the CPU of all of the process's threads. */
export async function spend(run: Run, budgetMs: number): Promise<{ runs: number; fromMs: number; untilMs: number }> {
  const fromMs = cpuMs();
  let runs = 0;
  do {
    await run();
    // An endpoint in process never yields to the event loop, as a network does.
    await nextTask();
    runs++;
  } while (cpuMs() - fromMs < budgetMs);
  return { runs, fromMs, untilMs: cpuMs() };
}

export const warmUp = (run: Run): Promise<unknown> => spend(run, WARM_UP_SECONDS * 1000);

async function settledHeap(): Promise<number> {
  if (!globalThis.gc) throw new Error('Measuring the heap needs node --expose-gc.');
  for (let pass = 0; pass < 3; pass++) {
    await sleep(10);
    globalThis.gc();
  }
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

function oldBytes({ heapSpaceStatistics }: GCProfilerResult['statistics'][number]['afterGC']): number {
  return heapSpaceStatistics
    .filter(({ spaceName }) => spaceName === 'old_space' || spaceName === 'large_object_space')
    .reduce((sum, { spaceUsedSize }) => sum + spaceUsedSize, 0);
}

/** Bytes that collections of the young generation move to the old one, for each Exchange. */
export async function promoted(run: Run): Promise<number> {
  const profiler = new GCProfiler();
  profiler.start();
  const { runs } = await spend(run, PROMOTED_MS);
  const moved = profiler
    .stop()
    .statistics.filter(({ gcType }) => gcType === 'Scavenge')
    // A sweep of the old generation can end during a scavenge, and shrink it.
    .map(({ beforeGC, afterGC }) => Math.max(0, oldBytes(afterGC) - oldBytes(beforeGC)));
  return moved.reduce((sum, bytes) => sum + bytes, 0) / runs;
}

/** Milliseconds from start to end of the second Exchange. */
export async function wall(run: Run): Promise<number> {
  await run();
  const start = performance.now();
  await run();
  return performance.now() - start;
}

/** Bytes for each of many Exchanges that all wait in a tool. */
export async function liveHeap(run: Run, trial: Trial): Promise<number> {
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
export async function keptHeap(run: Run, trial: Trial): Promise<number> {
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

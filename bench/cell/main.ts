// One contender on one workload, in a process of its own. It takes one reading at a time, as its parent asks.
import { keptHeap, liveHeap, promoted, spend, wall } from './meters.ts';
import { profile } from './profile.ts';
import { Trial } from './trial.ts';
import type { Workload } from './workload.ts';
import type { Prepare } from './world.ts';

export interface Cell {
  /** The file that exports `prepare`, from `bench/` and without its ending. */
  entrant: string;
  workload: Workload;
  port?: number;
}

const { entrant, workload, port }: Cell = JSON.parse(process.argv[2] ?? '');
const trial = new Trial(workload, port);
const { prepare }: { prepare: Prepare } = await import(`../${entrant}.ts`);
const run = await trial.enter(prepare);

const readings = {
  /** Runs for this much CPU time, and gives the process's totals so far. */
  work: async (budgetMs: number) => ({ cpuMs: (await spend(run, budgetMs)).untilMs, exchanges: trial.exchanges }),
  promoted: () => promoted(run),
  wall: () => wall(run),
  liveHeap: () => liveHeap(run, trial),
  keptHeap: () => keptHeap(run, trial),
  profile: (file: string) => profile(run, file),
  prove: async () => trial.prove(),
};

export type Readings = typeof readings;

process.on('message', async ({ name, argument }: { name: keyof Readings; argument: never }) => {
  process.send?.({ value: await readings[name](argument) });
});
process.on('disconnect', () => process.exit());
process.send?.({});

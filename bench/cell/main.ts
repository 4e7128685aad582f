// Measures one cell in a process of its own, proves its work, and sends the figure to the parent.
import { type Meter, meters } from './meters.ts';
import { profile } from './profile.ts';
import { Trial } from './trial.ts';
import type { Workload } from './workload.ts';
import type { Prepare } from './world.ts';

export interface Cell {
  /** The file that exports `prepare`, from `bench/` and without its ending. */
  entrant: string;
  workload: Workload;
  meter: Meter;
  port?: number;
  /** Where to write a CPU profile, in place of using the meter. */
  profileTo?: string;
}

const { entrant, workload, meter, port, profileTo }: Cell = JSON.parse(process.argv[2] ?? '');
const trial = new Trial(workload, port);
const { prepare }: { prepare: Prepare } = await import(`../${entrant}.ts`);
const run = await trial.enter(prepare);
const figure = await (profileTo ? profile(run, profileTo) : meters[meter](run, trial));
trial.prove();
process.send?.(figure, () => process.exit());

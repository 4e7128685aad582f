import type { Workload } from '../cell/workload.ts';
import type { Figure } from './cell-process.ts';
import { timeJsonStream } from './command.ts';
import { amount, table, times } from './format.ts';
import { measureCpu, profileAs } from './measure.ts';
import { median } from './median.ts';
import { choose, type Options, UsageError } from './options.ts';
import { chain, reference } from './rows.ts';

interface Interface {
  id: string;
  title: string;
  /** Absent for the command, which is timed from outside. */
  entrant?: string;
}

const interfaces: Interface[] = [
  { id: 'on', title: '`exchange.on`', entrant: 'contenders/turnchart' },
  { id: 'for-await', title: '`for await`', entrant: 'interfaces/for-await' },
  { id: 'per-request', title: '`createAgent` per request', entrant: 'interfaces/per-request' },
  { id: 'machine', title: '`agent.machine` in a parent', entrant: 'interfaces/machine' },
  { id: 'brief', title: '`beforeLlmCall`', entrant: 'interfaces/brief' },
  { id: 'outside', title: 'Results from outside', entrant: 'interfaces/outside' },
  { id: 'workflow', title: 'A workflow', entrant: 'contenders/turnchart-governed' },
  { id: 'view', title: '`createView`', entrant: 'interfaces/view' },
  { id: 'ui-stream', title: 'The UI stream', entrant: 'interfaces/ui-stream' },
  { id: 'chat', title: '`chatResponse`, memory store', entrant: 'interfaces/chat' },
  { id: 'sqlite', title: 'The SQLite store', entrant: 'interfaces/sqlite' },
  { id: 'inspector', title: 'The inspector attached', entrant: 'interfaces/inspector' },
  { id: 'json-stream', title: '`--json-stream`, wall time, cold' },
];

const loads: { id: string; title: string; sizes: Workload[] }[] = [
  { id: 'reference', title: 'Reference', sizes: [reference] },
  { id: 'deltas', title: '2,000 → 20,000 deltas', sizes: [{ deltas: 2000 }, { deltas: 20_000 }] },
  { id: 'thread', title: '100 → 1,000 LlmCalls, thread', sizes: [chain(100, true), chain(1000, true)] },
  { id: 'wide', title: '100 → 1,000 calls in one turn', sizes: [{ widths: [100] }, { widths: [1000] }] },
];

/** Times each way into turnchart at two sizes, and gives the table. */
export async function timeInterfaces(options: Options): Promise<string> {
  const chosenInterfaces = choose('--contenders', options.contenders, interfaces) ?? interfaces;
  const chosenLoads = choose('--rows', options.rows, loads) ?? loads;
  if (options.profile) {
    const [[entry], [load]] = [chosenInterfaces, chosenLoads];
    const workload = load?.sizes.at(-1);
    if (!entry?.entrant || !workload) throw new UsageError('--profile cannot follow the command into its own process.');
    return profileAs(`${load?.id}-${entry.id}`, { entrant: entry.entrant, workload });
  }
  const body: string[][] = [];
  for (const entry of chosenInterfaces) {
    const cells: string[] = [];
    for (const { id, sizes } of chosenLoads) {
      const rounds: Figure[][] = [];
      while (rounds.length < options.rounds) rounds.push(await timeInterface(entry, sizes, options));
      cells.push(growth(sizes.map((_, size) => median(rounds.map((figures) => figures[size] ?? Number.NaN)))));
      console.error(`${entry.id}  ${id}  ${cells.at(-1)}`);
    }
    body.push([entry.title, ...cells]);
  }
  return table(['CPU time for one Exchange', ...chosenLoads.map(({ title }) => title)], body);
}

/** The sizes are interleaved, so that their ratio holds on a noisy machine. */
async function timeInterface({ entrant }: Interface, sizes: Workload[], options: Options): Promise<Figure[]> {
  if (entrant) {
    const cells = sizes.map((workload) => ({ entrant, workload }));
    return (await measureCpu(cells, options)).map(({ figure }) => figure);
  }
  const figures: Figure[] = [];
  for (const workload of sizes) figures.push((await timeJsonStream(workload, options.timeout)).exchange);
  return figures;
}

function growth(figures: Figure[]): string {
  const [small = 0, large = Number.NaN] = figures;
  const shown = figures.map((figure) => amount(figure, 'cpu')).join(' → ');
  return Number.isFinite(small + large) ? `${shown} (${times(large / small)})` : shown;
}

import type { Workload } from '../cell/workload.ts';
import { bundleMainEntry } from './bundle.ts';
import type { Figure } from './cell-process.ts';
import { command, timeJsonStream, timeNode } from './command.ts';
import { amount, kilobytes, milliseconds, table } from './format.ts';
import { measure } from './measure.ts';
import { median } from './median.ts';
import { choose, type Options, UsageError } from './options.ts';
import { reference } from './rows.ts';

const SOAK_TIMEOUT_SECONDS = 900;
const STARTS_PER_ROUND = 5;

interface Limit {
  id: string;
  title: string;
  take(options: Options): Promise<string>;
}

const keptBy = (entrant: string, sizes: Workload[]) => async (): Promise<string> => {
  const kept: Figure[] = [];
  for (const workload of sizes) kept.push(await measure({ entrant, workload }, 'keptHeap', SOAK_TIMEOUT_SECONDS));
  return kept.map((bytes) => amount(bytes, 'keptHeap')).join(' → ');
};

const startUp =
  (time: (options: Options) => Figure | Promise<Figure>) =>
  async (options: Options): Promise<string> => {
    const figures: Figure[] = [];
    while (figures.length < STARTS_PER_ROUND * options.rounds) figures.push(await time(options));
    return milliseconds(median(figures));
  };

const sizeBeyond = (packages: string[]) => async (): Promise<string> => {
  const { gzippedBytes, runningBytes } = await bundleMainEntry(packages);
  return `${kilobytes(gzippedBytes)} → ${kilobytes(runningBytes)}`;
};

const limits: Limit[] = [
  {
    id: 'soak',
    title: 'Heap growth over 100,000 Exchanges',
    take: keptBy('contenders/turnchart', [{ widths: [1], repeats: 100_000 }]),
  },
  {
    id: 'unread',
    title: 'Heap held by an unread `for await`, 100 KB → 1,000 KB of text',
    take: keptBy('interfaces/unread', [{ deltas: 20_000 }, { deltas: 200_000 }]),
  },
  { id: 'node', title: 'Start-up of Node alone', take: startUp(() => timeNode(['-p', '1'], /^1\n$/)) },
  {
    id: 'import',
    title: "Start-up with `import('turnchart')`",
    take: startUp(() =>
      timeNode(['-e', "import('turnchart').then((all) => console.log(all.createAgent.name))"], /createAgent/),
    ),
  },
  { id: 'help', title: 'Start-up of `turnchart --help`', take: startUp(() => timeNode([command, '--help'], /Usage/)) },
  {
    id: 'ready',
    title: 'Start-up of `turnchart run --json-stream`, to `ready`',
    take: startUp(async ({ timeout }) => (await timeJsonStream(reference, timeout)).ready),
  },
  {
    id: 'size',
    title: 'The main entry, gzipped: up front → once an Exchange has run',
    take: sizeBeyond(['@anthropic-ai/sdk', 'zod']),
  },
  {
    id: 'own-size',
    title: 'The same, in an app that already has XState',
    take: sizeBeyond(['@anthropic-ai/sdk', 'zod', 'xstate']),
  },
];

/** Measures memory over time, start-up and size, and gives the table. */
export async function checkLimits(options: Options): Promise<string> {
  if (options.profile) throw new UsageError('--profile is for the suites "peers" and "interfaces".');
  const body: string[][] = [];
  for (const { id, title, take } of choose('--rows', options.rows, limits) ?? limits) {
    const figure = await take(options);
    console.error(`${id}  ${figure}`);
    body.push([title, figure]);
  }
  return table(['Memory, start-up and size', 'turnchart'], body);
}

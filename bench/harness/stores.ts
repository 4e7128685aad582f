import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { startPostgres } from '../../examples/temporal/servers/postgres.ts';
import { startTemporal } from '../../examples/temporal/servers/temporal.ts';
import { kilobytes, table, times } from './format.ts';
import { benchFolder } from './install.ts';
import { median } from './median.ts';
import { choose, type Options } from './options.ts';

const ROWS = [
  { id: 'short', title: '3 turns, 50 at once', turns: 3, atOnce: 50 },
  { id: 'serial', title: '3 turns, one at a time', turns: 3, atOnce: 1 },
  { id: 'long', title: '200 turns, one at a time', turns: 200, atOnce: 1 },
  { id: 'costs', title: '', turns: 0, atOnce: 0 },
];
const HEAD = [
  'Exchanges',
  'turnchart, a second',
  'LangGraph.js',
  'Ratio',
  'turnchart, stored',
  'LangGraph.js',
  'Ratio',
];

type Figures = Record<'rate' | 'bytes', number>;

async function measure<Result>(script: string, ...args: (string | number)[]): Promise<Result> {
  const { stdout } = await promisify(execFile)(process.execPath, [
    join(benchFolder, 'stores', script),
    ...args.map(String),
  ]);
  return JSON.parse(stdout);
}

/** Each cell is a fresh process on a fresh database of one throwaway server. The contenders take turns. */
export async function compareStores({ rows, rounds }: Options): Promise<string> {
  const server = await startPostgres();
  const body: string[][] = [];
  let costs: string[][] = [];
  try {
    for (const { id, title, turns, atOnce } of choose('--rows', rows, ROWS) ?? ROWS) {
      console.error(`stores: ${id}`);
      if (id === 'costs') {
        costs = await measure('costs.ts', await server.createDatabase());
        continue;
      }
      const seen = { turnchart: [] as Figures[], langgraph: [] as Figures[] };
      for (let round = 0; round < rounds; round++)
        for (const [contender, figures] of Object.entries(seen))
          figures.push(await measure('rate.ts', contender, await server.createDatabase(), turns, atOnce));
      const both = (figure: keyof Figures) =>
        Object.values(seen).map((all) => median(all.map((each) => each[figure]))) as [number, number];
      const [rates, sizes] = [both('rate'), both('bytes')];
      const perSecond = rates.map((rate) => rate.toPrecision(3));
      body.push([title, ...perSecond, times(rates[0] / rates[1]), ...sizes.map(kilobytes), times(sizes[1] / sizes[0])]);
    }
  } finally {
    await server.stop();
  }
  return [table(HEAD, body), table(['What', 'Measured'], costs)].filter(Boolean).join('\n\n');
}

/** What has no peer to stand beside. */
export async function measureScale(): Promise<string> {
  const temporal = await startTemporal();
  try {
    const postgres = await startPostgres();
    const rows = await measure<string[][]>('scale.ts', postgres.url, temporal.address).finally(postgres.stop);
    return table(['What', 'Measured'], rows);
  } finally {
    await temporal.stop();
  }
}

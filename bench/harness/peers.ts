import type { Cell } from '../cell/main.ts';
import { type Contender, canRun, contenders } from './contenders.ts';
import { amount } from './format.ts';
import { measure, measureCpu, profileAs, withServer } from './measure.ts';
import { choose, type Options, UsageError } from './options.ts';
import { type Outcome, peerTables, type Race, type Transport } from './peer-tables.ts';
import { rows } from './rows.ts';

const transports: Transport[] = [
  { id: 'process', title: 'In process' },
  { id: 'http', title: 'Loopback HTTP' },
];

/** Runs turnchart beside the other agent loops, and gives the tables. */
export async function comparePeers(options: Options): Promise<string> {
  const chosenRows = choose('--rows', options.rows, rows) ?? rows;
  const chosenTransports = choose('--transport', options.transport, transports) ?? transports;
  const field =
    choose('--contenders', options.contenders, contenders) ?? contenders.filter(({ role }) => role !== 'extra');
  const races = chosenRows.flatMap((row) =>
    chosenTransports.map((transport): Race => {
      const able = field.filter((contender) => canRun(contender, row.workload));
      return { row, transport, outcomes: new Map(able.map((contender) => [contender, []])) };
    }),
  );
  if (options.profile) return profileFirst(races, options);
  for (let round = 1; round <= options.rounds; round++) {
    for (const race of races) {
      const running = [...race.outcomes.keys()].filter((contender) => !hasTimedOut(races, race, contender));
      const outcomes = await withCells(race, running, (cells) => runRace(race, cells, options));
      for (const [contender, earlier] of race.outcomes) {
        const outcome = outcomes[running.indexOf(contender)] ?? { figure: Number.POSITIVE_INFINITY };
        earlier.push(outcome);
        const shown = amount(outcome.figure, race.row.meter);
        console.error(`round ${round}  ${race.row.id}  ${race.transport.id}  ${contender.id}  ${shown}`);
      }
    }
  }
  return peerTables(races, field);
}

function withCells<T>({ row, transport }: Race, running: Contender[], use: (cells: Cell[]) => Promise<T>): Promise<T> {
  const { workload } = row;
  const on = (port?: number): Promise<T> =>
    use(running.map(({ id }) => ({ entrant: `contenders/${id}`, workload, port })));
  return transport.id === 'process' ? on() : withServer(workload, on);
}

async function runRace({ row: { meter } }: Race, cells: Cell[], options: Options): Promise<Outcome[]> {
  if (meter === 'cpu') return measureCpu(cells, options);
  const outcomes: Outcome[] = [];
  for (const cell of cells) outcomes.push({ figure: await measure(cell, meter, options.timeout) });
  return outcomes;
}

async function profileFirst([race]: Race[], options: Options): Promise<string> {
  const [contender] = race?.outcomes.keys() ?? [];
  if (!options.rows || race?.row.meter !== 'cpu' || !contender)
    throw new UsageError('--profile needs a row of CPU time that the contender can run, such as --rows real.');
  const name = `${race.row.id}-${contender.id}-${race.transport.id}`;
  return withCells(race, [contender], ([cell]) => profileAs(name, cell as Cell));
}

/** HTTP only adds to a row's work, so what timed out in process is not waited for again, over either transport. */
function hasTimedOut(races: Race[], { row }: Race, contender: Contender): boolean {
  const inProcess = races.find((race) => race.row === row && race.transport.id === 'process');
  return inProcess?.outcomes.get(contender)?.[0]?.figure === Number.POSITIVE_INFINITY;
}

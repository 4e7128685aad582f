import { median } from '../cell/median.ts';
import { type Contender, contenders } from './contenders.ts';
import { amount, table, times } from './format.ts';
import { type Figure, measure, profileAs, withServer } from './measure.ts';
import { choose, type Options, UsageError } from './options.ts';
import { type Row, rows } from './rows.ts';

const transports = [
  { id: 'process', title: 'In process' },
  { id: 'http', title: 'Loopback HTTP' },
];

/** A peer that is this far behind the best one cannot become the best, so it gets no further round. */
const OUT_OF_REACH = 1.4;

/** One row over one transport. */
interface Race {
  row: Row;
  transport: string;
  figures: Map<Contender, Figure[]>;
}

/** Runs turnchart beside the other agent loops, and gives the tables. */
export async function comparePeers(options: Options): Promise<string> {
  const chosenRows = choose('--rows', options.rows, rows) ?? rows;
  const chosenTransports = choose('--transport', options.transport, transports) ?? transports;
  const field =
    choose('--contenders', options.contenders, contenders) ?? contenders.filter(({ role }) => role !== 'extra');
  const races = chosenRows.flatMap((row) =>
    chosenTransports.map(({ id }): Race => {
      const able = field.filter(({ hasThreads }) => hasThreads || !row.workload.thread);
      return { row, transport: id, figures: new Map(able.map((contender) => [contender, []])) };
    }),
  );
  if (options.profile) return profileFirst(races, options);
  for (let round = 0; round < options.rounds; round++) {
    for (const race of races) {
      const running = [...race.figures.keys()].filter((contender) => round === 0 || isInReach(race, contender));
      for (const contender of round % 2 ? running.toReversed() : running) {
        const figure = hasTimedOut(races, race.row, contender)
          ? Number.POSITIVE_INFINITY
          : await runCell(race, contender, options.timeout);
        race.figures.get(contender)?.push(figure);
        const shown = amount(figure, race.row.meter);
        console.error(`round ${round + 1}  ${race.row.id}  ${race.transport}  ${contender.id}  ${shown}`);
      }
    }
  }
  const ratios = table(
    ['Best peer ÷ turnchart', ...chosenTransports.flatMap(({ title }) => [title, 'turnchart', 'Best peer'])],
    chosenRows.map((row) => [row.title, ...races.filter((race) => race.row === row).flatMap(verdict)]),
  );
  const details = chosenTransports.map(({ id, title }) =>
    table(
      [title, ...field.map((contender) => contender.title)],
      races
        .filter((race) => race.transport === id)
        .map((race) => [race.row.title, ...field.map((each) => detail(race, each))]),
    ),
  );
  return [ratios, 'Every contender, and its figure ÷ turnchart’s:', ...details].join('\n\n');
}

function runCell({ row, transport }: Race, { id }: Contender, timeout: number, profileTo?: string): Promise<Figure> {
  const cell = { entrant: `contenders/${id}`, workload: row.workload, meter: row.meter, profileTo };
  if (transport === 'process') return measure(cell, timeout);
  return withServer(row.workload, (port) => measure({ ...cell, port }, timeout));
}

async function profileFirst([race]: Race[], options: Options): Promise<string> {
  const [contender] = race?.figures.keys() ?? [];
  if (!options.rows || race?.row.meter !== 'cpu' || !contender)
    throw new UsageError('--profile needs a row of CPU time that the contender can run, such as --rows reference.');
  const name = `${race.row.id}-${contender.id}-${race.transport}`;
  return profileAs(name, (file) => runCell(race, contender, options.timeout, file));
}

const figureOf = (race: Race, contender: Contender): Figure => median(race.figures.get(contender) ?? []);

function best(race: Race, role: Contender['role']): { title: string; figure: Figure } | undefined {
  return [...race.figures.keys()]
    .filter((contender) => contender.role === role && !Number.isNaN(figureOf(race, contender)))
    .map((contender) => ({ title: contender.title, figure: figureOf(race, contender) }))
    .sort((a, b) => a.figure - b.figure)[0];
}

/** HTTP only adds to a row's work, so what timed out in process is not waited for again. */
function hasTimedOut(races: Race[], row: Row, contender: Contender): boolean {
  const inProcess = races.find((race) => race.row === row && race.transport === 'process');
  return inProcess?.figures.get(contender)?.[0] === Number.POSITIVE_INFINITY;
}

function isInReach(race: Race, contender: Contender): boolean {
  const figure = figureOf(race, contender);
  // Scripted pauses make up the wall time, so another round would say the same.
  if (race.row.meter === 'wall' || !Number.isFinite(figure)) return false;
  return contender.role !== 'peer' || figure <= OUT_OF_REACH * (best(race, 'peer')?.figure ?? figure);
}

function ratio(race: Race, figure: Figure | undefined): string {
  const ours = best(race, 'ours')?.figure;
  return ours && figure && Number.isFinite(ours + figure) ? times(figure / ours) : '';
}

function verdict(race: Race): string[] {
  const { meter } = race.row;
  const ours = best(race, 'ours');
  const peer = best(race, 'peer');
  return [
    ratio(race, peer?.figure),
    ours ? amount(ours.figure, meter) : '',
    peer ? `${peer.title}, ${amount(peer.figure, meter)}` : '',
  ];
}

function detail(race: Race, contender: Contender): string {
  if (!race.figures.has(contender)) return 'no threads';
  const figure = figureOf(race, contender);
  const against = contender.role === 'ours' ? '' : ratio(race, figure);
  return amount(figure, race.row.meter) + (against && ` (${against})`);
}

import type { Figure } from './cell-process.ts';
import type { Contender } from './contenders.ts';
import { amount, table, times } from './format.ts';
import { median } from './median.ts';
import type { Row } from './rows.ts';

export interface Transport {
  id: 'process' | 'http';
  title: string;
}

/** What one round gave. Only a row of CPU time has `promoted`. */
export interface Outcome {
  figure: Figure;
  promoted?: Figure;
}

/** One row over one transport, with the rounds of each contender that can run it. */
export interface Race {
  row: Row;
  transport: Transport;
  outcomes: Map<Contender, Outcome[]>;
}

/** The ratios first, then what they were made from. A table with no rows is left out. */
export function peerTables(races: Race[], field: Contender[]): string {
  const byTransport = [...Map.groupBy(races, ({ transport }) => transport)];
  const compared = Map.groupBy(
    races.filter(({ row }) => !row.workload.needsApproval),
    ({ row }) => row,
  );
  const ratios = table(
    ['Best peer ÷ turnchart', ...byTransport.flatMap(([{ title }]) => [title, 'turnchart', 'Best peer'])],
    Array.from(compared, ([row, ofRow]) => [row.title, ...ofRow.flatMap(verdict)]),
  );
  const everyone = (title: string, some: Race[], show: (race: Race, contender: Contender) => string): string =>
    table(
      [title, ...field.map((contender) => contender.title)],
      some.map((race) => [race.row.title, ...field.map((each) => (race.outcomes.has(each) ? show(race, each) : '–'))]),
    );
  const details = byTransport.map(([{ title }, some]) => everyone(title, some, detail));
  const promoted = byTransport.map(([{ title }, some]) =>
    everyone(
      title,
      some.filter(({ row }) => row.meter === 'cpu'),
      (race, contender) => amount(figureOf(race, contender, 'promoted'), 'promoted'),
    ),
  );
  const section = (heading: string, tables: string[]): string[] => (tables.some(Boolean) ? [heading, ...tables] : []);
  return [
    ratios,
    ...section('How turnchart’s CPU time grows with ten times the work. Near 10× is linear:', [growth(races)]),
    ...section('Every contender, and its figure ÷ turnchart’s:', details),
    ...section('Bytes promoted to the old generation, for each Exchange:', promoted),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function figureOf(race: Race, contender: Contender, kind: keyof Outcome = 'figure'): Figure {
  return median((race.outcomes.get(contender) ?? []).map((outcome) => outcome[kind] ?? outcome.figure));
}

function best(race: Race, role: Contender['role']): { title: string; figure: Figure } | undefined {
  return [...race.outcomes.keys()]
    .filter((contender) => contender.role === role && !Number.isNaN(figureOf(race, contender)))
    .map((contender) => ({ title: contender.title, figure: figureOf(race, contender) }))
    .sort((a, b) => a.figure - b.figure)[0];
}

/** A figure ÷ turnchart's in this race. */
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
  const figure = figureOf(race, contender);
  const against = contender.role === 'ours' ? '' : ratio(race, figure);
  return amount(figure, race.row.meter) + (against && ` (${against})`);
}

function growth(races: Race[]): string {
  const body = races.flatMap((large) => {
    const small = races.find(({ row, transport }) => row.id === large.row.tenTimes && transport === large.transport);
    const grown = small && ratio(small, best(large, 'ours')?.figure);
    return grown ? [[large.row.title, large.transport.title, grown]] : [];
  });
  return table(['Row', 'Transport', 'Growth'], body);
}

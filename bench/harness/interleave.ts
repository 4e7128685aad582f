import type { CellProcess, Figure } from './cell-process.ts';

const TURNS = 16;
const TURN_MS = 100;
/** However long an Exchange takes, a cell runs one in this many turns. */
const TURNS_FOR_ONE_EXCHANGE = 6;
const WARM_UP_STEP_MS = 500;

interface Totals {
  cpuMs: number;
  exchanges: number;
}

/** In steps, so that the timeout is for one slow Exchange and not for a busy machine. */
async function warmUp(cell: CellProcess, ms: number): Promise<void> {
  const first = await cell.read('work', 0);
  let last = first;
  while (first && last && last.cpuMs - first.cpuMs < ms) last = await cell.read('work', WARM_UP_STEP_MS);
}

/**
 * Milliseconds of CPU for one Exchange in each cell. The cells warm up together. Then they run one at a time, in short
 * turns, so that a slow spell of the machine falls on all of them alike.
 */
export async function interleave(cells: CellProcess[], warmUpSeconds: number): Promise<Figure[]> {
  await Promise.all(cells.map((cell) => warmUp(cell, warmUpSeconds * 1000)));
  const laps: { cell: CellProcess; first?: Totals; last?: Totals }[] = [];
  for (const cell of cells) {
    // This turn is not counted: the cell may have stood idle while a slower one warmed up.
    const first = await cell.read('work', TURN_MS);
    laps.push({ cell, first, last: first });
  }
  for (let turn = 1; turn <= TURNS; turn++) {
    for (const lap of turn % 2 ? laps : laps.toReversed()) {
      const { cpuMs, exchanges } = between(lap);
      const dueMs = turn * TURN_MS - cpuMs;
      if (dueMs > 0 || exchanges < turn / TURNS_FOR_ONE_EXCHANGE) lap.last = await lap.cell.read('work', dueMs);
    }
  }
  return laps.map(between).map(({ cpuMs, exchanges }) => cpuMs / exchanges);
}

/** Totals, not a median of turns, so that a full collection counts however seldom it comes. */
function between({ first, last }: { first?: Totals; last?: Totals }): Totals {
  if (!first || !last) return { cpuMs: Number.NaN, exchanges: Number.NaN };
  return { cpuMs: last.cpuMs - first.cpuMs, exchanges: last.exchanges - first.exchanges };
}

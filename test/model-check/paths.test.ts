import { describe, expect, test } from 'vitest';
import { coveringRuns } from '../../src/testing/explore/paths.ts';
import { verify } from '../../src/testing/explore/verify.ts';
import { Tally } from '../../src/testing/report/report.ts';
import { CHARTS } from './charts.ts';
import { play } from './play.ts';
import { modelFor, QUICK } from './scenarios.ts';

const taken = new Tally();

for (const scenario of QUICK) {
  describe(scenario.name, () => {
    const { runs = [], failure } = explore(scenario);

    test('every invariant holds in every state', () => {
      if (failure) throw failure;
      expect(runs.length).toBeGreaterThan(0);
    });

    for (const run of runs) test(run.name, () => play(scenario, run, taken));
  });
}

test.each(CHARTS)('the live runs took every state and transition of $id', ({ machine }) => {
  expect(taken.report(machine, true).untaken).toEqual([]);
});

/** The cases come from the search, so it runs as they are collected, and its failure waits for a test to report it. */
function explore(scenario) {
  try {
    const model = modelFor(scenario);
    return { runs: coveringRuns(model, verify(model)) };
  } catch (failure) {
    return { failure };
  }
}

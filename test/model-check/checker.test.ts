import { describe, expect, test } from 'vitest';
import { INVARIANTS } from '../../src/testing/explore/invariants.ts';
import { coveringRuns } from '../../src/testing/explore/paths.ts';
import { keyOf } from '../../src/testing/explore/state-key.ts';
import { verify } from '../../src/testing/explore/verify.ts';
import { auditKey } from './audit.ts';
import { catchFault, FAULTS } from './faults.ts';
import { play } from './play.ts';
import { modelFor, scenarioNamed } from './scenarios.ts';

describe('a planted fault is caught, with its shortest trace', () => {
  for (const fault of FAULTS) {
    test(fault.name, () => {
      expect(catchFault(fault)).toMatchObject({ invariant: INVARIANTS[fault.breaks], trace: fault.trace });
    });
  }

  test('every invariant catches one', () => {
    expect(new Set(FAULTS.map(({ breaks }) => breaks))).toEqual(new Set(Object.keys(INVARIANTS)));
  });
});

describe('the state key', () => {
  test.each(['queueing', 'pauses', 'compaction', 'no progress'])('merges only states with one future: %s', (name) => {
    expect(auditKey(modelFor(scenarioNamed(name)))).toBeGreaterThan(0);
  });

  test('fails its audit if it forgets which attempt this is', () => {
    const forgetful = (world, model) => keyOf(world, model).replaceAll(/"number":\d|"backoff":(null|{.*?})/g, '');
    expect(() => auditKey(modelFor(scenarioNamed('failures')), forgetful)).toThrow('One key, two futures');
  });
});

test('a live agent that differs from the model fails at the step where it does', async () => {
  const scenario = scenarioNamed('no progress');
  const model = modelFor(scenario);
  const run = coveringRuns(model, verify(model)).find(({ name }) => name.startsWith('the model calls'));
  const other = { ...scenario, options: { maxTurns: 1 } };
  await expect(play(other, run)).rejects.toThrow(/differ\. Step 4 \(write#1 (succeeds|fails)\)/);
});

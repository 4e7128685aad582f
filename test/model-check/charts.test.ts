import { describe, expect, test } from 'vitest';
import { nodesBelow } from '../../src/testing/report/chart-parts.ts';
import { CHARTS } from './charts.ts';

const MAX_CHOICES = 9;

describe.each(CHARTS)('the $id chart', ({ machine }) => {
  const nodes = nodesBelow(machine.root);

  test('describes every state', () => {
    expect(nodes.filter(({ description }) => !description?.trim()).map(({ id }) => id)).toEqual([]);
  });

  test(`has no list of more than ${MAX_CHOICES} guarded transitions`, () => {
    const isTooLong = (list) => list.length > MAX_CHOICES;
    const crowded = nodes.filter(({ transitions, always = [] }) => [...transitions.values(), always].some(isTooLong));
    expect(crowded.map(({ id }) => id)).toEqual([]);
  });
});

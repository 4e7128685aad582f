import fc from 'fast-check';
import { expect, it } from 'vitest';
import { patchBetween, patched } from '../../src/ledger/patch.ts';

// Few keys and few leaves, so that two values have much in common.
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(0, 1, null, false, '', 'a'.repeat(70), 'a'.repeat(80)),
    fc.array(tie('value'), { maxLength: 4 }),
    fc.dictionary(fc.constantFrom('a', 'length', '__proto__', 'toString'), tie('value')),
  ),
}));
const stored = (json) => JSON.parse(JSON.stringify(json));

it('a stored patch turns any JSON into any other, and leaves the first as it was', () => {
  const holds = (a, b) => {
    const [before, after] = [stored(a), stored(b)];
    const patch = patchBetween(before, after, 'value');
    expect(patch ? patched(before, stored(patch)) : before).toEqual(after);
    expect(before).toEqual(stored(a));
  };
  fc.assert(fc.property(value, value, holds), { seed: 17, numRuns: 2000 });
});

import assert from 'node:assert/strict';
import { advance, begin, choicesIn } from '../../src/testing/explore/environment.ts';
import { keyOf } from '../../src/testing/explore/state-key.ts';

/**
 * The search expands one world for each key. This expands every world that arrives at a key, and fails unless each has
 * the same moves, to the same keys, as the first. Returns how many it compared.
 */
export function auditKey(model, key = keyOf) {
  const futures = new Map();
  const queue = [{ world: begin(model).world, trace: [] }];
  let compared = 0;
  for (let next = queue.pop(); next; next = queue.pop()) {
    const { world, trace } = next;
    const successors = choicesIn(model, world).map((choice) => ({
      world: advance(model, world, choice).world,
      trace: [...trace, choice.move.words],
    }));
    const future = successors.map((each) => `${each.trace.at(-1)} → ${key(each.world, model)}`).sort();
    const first = futures.get(key(world, model));
    if (first) {
      compared++;
      const difference = future.find((line, at) => line !== first.future[at]) ?? first.future[future.length];
      assert(!difference, `One key, two futures:\n  ${first.trace.join(', ')}\n  ${trace.join(', ')}\n  ${difference}`);
    } else {
      futures.set(key(world, model), { future, trace });
      queue.push(...successors);
    }
  }
  return compared;
}

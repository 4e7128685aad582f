import { test } from 'vitest';
import { play } from './play.ts';
import { modelFor, SAMPLED } from './scenarios.ts';
import { walk } from './walk.ts';

const WALKS = 20;

for (const scenario of SAMPLED) {
  test(`with every feature on, the live agent follows ${WALKS} random walks of the model: ${scenario.name}`, async () => {
    const model = modelFor(scenario);
    for (let seed = 1; seed <= WALKS; seed++) await play(scenario, walk(model, seed));
  });
}

import { advance, begin, choicesIn } from '../../src/testing/explore/environment.ts';
import { failureOf } from '../../src/testing/explore/failure.ts';
import { Violation } from '../../src/testing/explore/invariants.ts';
import { isAnswer } from '../../src/testing/report/move.ts';

const MAX_MOVES = 60;
/** These let an Exchange go on. Without more weight on them, nearly every walk would end within a few moves. */
const ONWARD = /\.(respond|call|tools|succeed|pass|ask|goOn|feedback|load|nothing|guidance)$/;

/** A seeded random run of a model that is too large to search. It throws as the search would. */
export function walk(model, seed) {
  let state = Math.imul(seed, 0x9e3779b9);
  const pick = (items) => {
    state = Math.imul(state, 1664525) + 1013904223;
    return items[Math.floor(((state >>> 0) / 2 ** 32) * items.length)];
  };
  const weightOf = (move) =>
    ONWARD.test(move.type) ? 30 : isAnswer(move) || move.event?.toolCallId ? 3 : move.event ? 1 : 4;
  const start = begin(model);
  const steps = [];
  const turns = [];
  for (let { world } = start; steps.length < MAX_MOVES; { world } = steps.at(-1)) {
    const choices = choicesIn(model, world);
    const choice = pick(choices.flatMap((each) => Array(weightOf(each.move)).fill(each)));
    if (!choice) break;
    turns.push({ move: choice.move, choice: choices.indexOf(choice) });
    try {
      steps.push(advance(model, world, choice));
    } catch (error) {
      throw error instanceof Violation ? failureOf(model, error.at(turns)) : error;
    }
  }
  return { name: turns.map(({ move }) => move.words).join(', '), start, steps };
}

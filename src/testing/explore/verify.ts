import type { AnyMachineSnapshot, AnyStateNode } from 'xstate';
import { activeNodesOf } from '../../xstate-internals.ts';
import { partsOf } from '../report/chart-parts.ts';
import { InvariantError } from '../report/invariant-error.ts';
import { Tally } from '../report/report.ts';
import type { Dictionary } from '../values/dictionary.ts';
import { DEFAULT_BOUNDS } from './bounds.ts';
import { failureOf } from './failure.ts';
import type { Graph } from './graph.ts';
import { HOST_INVARIANTS, Violation } from './invariants.ts';
import { checkDeadEnds, checkHost, checkTermination } from './liveness.ts';
import { byOutcomes } from './outcomes.ts';
import { visitAll } from './visit-all.ts';
import { isExchange, type Model } from './world.ts';

/** Visits every state, and judges the graph as a whole. Throws an `InvariantError` with a shortest path. */
export function verify(model: Model): Graph {
  try {
    const graph = visitAll(model);
    const { vertices } = graph;
    if (vertices.every(({ isAtRest }) => isAtRest)) {
      throw new Error(
        'exploreMachine reached no Exchange, so it checked nothing. Give it the `events` that lead to a state which ' +
          'invokes agent.machine or agent.conversationMachine, and `bounds.exchanges` for all that start together.',
      );
    }
    checkDeadEnds(vertices);
    if (!isExchange(model.machine)) checkHost(vertices, model.machine);
    checkTermination(vertices, model.openByOutcomes !== undefined);
    return graph;
  } catch (error) {
    throw error instanceof Violation ? failureOf(model, error) : error;
  }
}

/** Each further search costs as much as the first, and a budget that shrinks has a new limit every time. */
const MAX_SEARCHES = 4;

/** Searches again for as long as a search finds more values that are worth playing. */
export function searchUntilSettled(modelWith: (known?: Dictionary) => Model): {
  model: Model;
  graph: Graph;
  isSettled: boolean;
} {
  let model = modelWith();
  const { dictionary } = model.values;
  const { limits } = dictionary;
  const remodel = (): Model => modelWith(dictionary);
  for (let searches = 1; ; searches++, model = remodel()) {
    const isLast = searches === MAX_SEARCHES;
    try {
      const graph = verify(model);
      const hasLearned = limits.commit({ withMoving: true }) || (!isLast && learnInterests(model, graph, remodel));
      if (!hasLearned || isLast) return { model, graph, isSettled: !hasLearned && !limits.isOverflowing };
    } catch (error) {
      // The way out of a loop may lie behind a limit that has only now been found.
      const isTrap = error instanceof InvariantError && error.invariant === HOST_INVARIANTS.wayOut;
      if (isLast || !isTrap || !limits.commit({ withMoving: true })) throw error;
    }
  }
}

/** A search up to this size is cheap enough to make a few times more. */
const SMALL_MOVES = 3000;

/**
 * A guard that never held may be waiting for something rare, whatever its source shows. Adds to the dictionary each
 * such thing that lets the host take a transition that it had not, and says whether there was any.
 */
function learnInterests({ machine, values }: Model, { tally, moves }: Graph, remodel: () => Model): boolean {
  const { interests } = values.dictionary;
  const missed = partsOf(machine).transitions.filter(
    (each) => each.guard && tally.has(each.source) && !tally.has(each),
  );
  if (isExchange(machine) || missed.length === 0 || moves > SMALL_MOVES) return false;
  const needed = (['emptyAnswers', 'outages', 'counts', 'combinations'] as const).filter((interest) => {
    if (interests.has(interest)) return false;
    interests.add(interest);
    const wider = remodel();
    const taken = new Tally();
    try {
      visitAll({ ...wider, invariants: {}, bounds: { ...wider.bounds, states: SMALL_MOVES } }, taken);
    } catch (error) {
      // Only the transitions that it took before the violation matter here.
      if (!(error instanceof Violation || error instanceof RangeError)) throw error;
    }
    interests.delete(interest);
    return missed.some((each) => taken.has(each));
  });
  for (const interest of needed) interests.add(interest);
  return needed.length > 0;
}

/** Throws if a state that no path reached is reached once the bounds are lifted, or may lie beyond a sample. */
export function checkBounds(model: Model, { tally, isExhaustive }: Graph): void {
  const { machine, bounds } = model;
  const ways = partsOf(machine).transitions.filter((each) => tally.has(each.source) && !tally.has(each));
  const missed = ways.flatMap(({ target = [], guard }) =>
    target.filter((state) => state.type !== 'history' && !tally.has(state) && (isExhaustive || guard)),
  );
  if (isExchange(machine) || missed.length === 0) return;
  const nameOf = ({ path }: AnyStateNode): string => JSON.stringify(path.join('.'));
  if (!isExhaustive) {
    const detail =
      `No path that was tried reaches ${nameOf(missed[0] as AnyStateNode)}, and there were too many to try all. List ` +
      'the `events` or `bounds.outputs` that lead there, or limit what makes the context grow with `bounds.times`.';
    throw failureOf(model, new Violation(HOST_INVARIANTS.unbounded, detail));
  }
  const { exchanges, times, calls } = DEFAULT_BOUNDS;
  const lifted = { ...bounds, exchanges, times, calls, turns: Number.POSITIVE_INFINITY, states: undefined };
  const isNotThere = (snapshot: AnyMachineSnapshot): boolean =>
    !activeNodesOf(snapshot).some((state) => missed.includes(state));
  const wider = byOutcomes({ ...model, bounds: lifted, invariants: { [HOST_INVARIANTS.unbounded]: isNotThere } });
  try {
    visitAll(wider);
  } catch (error) {
    // Whatever else goes wrong lies outside the bounds that were asked for.
    if (!(error instanceof Violation) || error.invariant !== HOST_INVARIANTS.unbounded) return;
    error.message +=
      ' Only beyond `bounds.exchanges`, `.times`, `.turns` or `.calls` does a path get there, so nothing was checked in that state. Raise the bound.';
    throw failureOf(wider, error);
  }
}

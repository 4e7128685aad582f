import type { AnyActorLogic, AnyMachineSnapshot, EventObject } from 'xstate';
import { getAdjacencyMap } from 'xstate/graph';
import { isAnswer, kindOf, type Move } from '../move.ts';
import { partsIn, Tally } from '../report.ts';
import { advance, begin, choicesIn, type Outcome } from './environment.ts';
import { type Edge, edgesTo, type Goal, type Graph, traceTo, type Vertex } from './graph.ts';
import { Breach } from './invariants.ts';
import { checkTermination, waysToRest } from './liveness.ts';
import { keyOf } from './state-key.ts';
import { activeExchanges, isOutOfBounds, type Model, type World } from './world.ts';
import type { Choice } from './world-step.ts';

/** Several times the longest way through an Exchange. It stops a counter that runs away long before `bounds.states`. */
const MAX_DEPTH = 200;

type Turn = EventObject & { choice: Choice; index: number };

/** Visits every state within the bounds. Throws an `InvariantError` at the nearest one that breaks an invariant. */
export function search(model: Model): Graph {
  const vertices = new Map<string, Vertex>();
  const tally = new Tally();
  const firsts: Graph['firsts'] = new Map();

  function visit(reach: () => Outcome, before?: World, from?: Vertex, turn?: Turn): Vertex {
    const outcome = traced(reach, () => (from && turn ? [...traceTo(from), turn.choice.move.words] : []));
    const { world, step } = outcome;
    const key = keyOf(world, model);
    const known = vertices.get(key);
    const isAtRest = isOutOfBounds(world, model) || activeExchanges(world.tree).length === 0;
    const to = known ?? {
      id: vertices.size,
      depth: from ? from.depth + 1 : 0,
      world,
      via: undefined,
      edges: [],
      isAtRest,
    };
    let edge: Edge | undefined;
    if (from && turn) {
      const { move } = turn.choice;
      edge = {
        from,
        to,
        move,
        choice: turn.index,
        isEscape: move.type === 'host' ? step.isInterrupted : !isAnswer(move),
      };
      from.edges.push(edge);
    }
    for (const goal of goalsOf(outcome, before, edge?.move)) if (!firsts.has(goal)) firsts.set(goal, edge);
    for (const stopReason of step.ended) tally.ended(stopReason);
    if (known) return known;
    to.via = edge;
    vertices.set(key, to);
    if (vertices.size > model.bounds.states) throw tooLarge(`more than ${model.bounds.states} states`, to);
    if (to.depth > MAX_DEPTH) throw tooLarge(`states that are more than ${MAX_DEPTH} moves away`, to);
    return to;
  }

  let current: World;
  const logic = {
    transition: (from: Vertex, turn: Turn) => visit(() => advance(model, current, turn.choice), current, from, turn),
  };
  getAdjacencyMap(logic as unknown as AnyActorLogic, {
    fromState: visit(() => begin(model)),
    events(vertex: Vertex): Turn[] {
      current = vertex.world as World;
      vertex.world = undefined;
      return choicesIn(model, current).map((choice, index) => ({ type: choice.move.type, choice, index }));
    },
    serializeState: ({ id }: Vertex) => String(id),
    serializeEvent: ({ index }: Turn) => String(index),
  });
  const all = [...vertices.values()];
  const onward = waysToRest(all);
  checkTermination(all);
  tally.add([...firsts.keys()].filter((goal) => typeof goal !== 'string'));
  return { tally, vertices: all, moves: all.reduce((sum, { edges }) => sum + edges.length, 0), firsts, onward };
}

/** What a step shows, for choosing paths that show everything between them. */
export function goalsOf({ step }: Outcome, before: World | undefined, move: Move | undefined): Goal[] {
  const goals: Goal[] = step.microsteps.flatMap((each) =>
    partsIn(each.snapshot as AnyMachineSnapshot, each._transitions),
  );
  if (before && move) goals.push(`${kindOf(move)} in ${situationOf(before)}`);
  return goals;
}

const situations = new WeakMap<World, string>();

/** The states that the machines are in, without regard to how many are in each. */
function situationOf(world: World): string {
  let situation = situations.get(world);
  if (situation === undefined) {
    const values = [...world.tree.values()].flatMap(({ snapshot }) => (snapshot ? JSON.stringify(snapshot.value) : []));
    situation = [...new Set(values)].sort().join();
    situations.set(world, situation);
  }
  return situation;
}

function traced(reach: () => Outcome, trace: () => string[]): Outcome {
  try {
    return reach();
  } catch (error) {
    throw error instanceof Breach ? error.after(trace()) : error;
  }
}

function tooLarge(problem: string, last: Vertex): RangeError {
  const counts = new Map<string, number>();
  for (const { move } of edgesTo(last)) counts.set(kindOf(move), (counts.get(kindOf(move)) ?? 0) + 1);
  const [kind, times] = [...counts].sort(([, a], [, b]) => b - a)[0] ?? [];
  return new RangeError(
    `The model has ${problem}. On the last path, ${JSON.stringify(kind)} came ${times} time(s): if that can change ` +
      'a context without end, limit it with `bounds.times`. Otherwise lower the other bounds, or raise `bounds.states`.',
  );
}

import type { Move } from '../move.ts';
import { advance, begin, choicesIn, type Outcome } from './environment.ts';
import { type Edge, edgesTo, type Goal, type Graph } from './graph.ts';
import { goalsOf } from './search.ts';
import type { Model } from './world.ts';
import type { Choice } from './world-step.ts';

/** One run of the model, with its whole history and nothing abstracted. */
export interface Run {
  name: string;
  start: Outcome;
  steps: (Outcome & { move: Move })[];
}

/** Runs that reach every goal of the graph between them, each a shortest way to one goal and then on to rest. */
export function coveringRuns(model: Model, graph: Graph): Run[] {
  const shown = new Set<Goal>();
  const runs: Run[] = [];
  // The farthest first, since the way to it shows many that are nearer.
  for (const [goal, edge] of [...graph.firsts].reverse()) {
    if (shown.has(goal)) continue;
    const edges = edge ? [...edgesTo(edge.from), edge] : [];
    const run = replay(model, [...edges, ...edgesOnward(graph, edge)]);
    let before = run.start;
    for (const each of goalsOf(before, undefined, undefined)) shown.add(each);
    for (const step of run.steps) {
      for (const each of goalsOf(step, before.world, step.move)) shown.add(each);
      before = step;
    }
    runs.push(run);
  }
  return runs.reverse();
}

function edgesOnward({ vertices, onward }: Graph, after: Edge | undefined): Edge[] {
  const edges: Edge[] = [];
  const from = after?.to ?? vertices[0];
  for (let edge = from && onward.get(from); edge; edge = onward.get(edge.to)) edges.push(edge);
  return edges;
}

/** Makes the moves again. Worlds with one key may list their choices in another order, so words are matched first. */
function replay(model: Model, edges: Edge[]): Run {
  const start = begin(model);
  let { world } = start;
  const steps = edges.map((edge) => {
    const choices = choicesIn(model, world);
    const isSame = (choice: Choice | undefined): boolean => choice?.move.words === edge.move.words;
    const choice = isSame(choices[edge.choice]) ? choices[edge.choice] : choices.find(isSame);
    if (!choice) throw new Error(`Two states were taken for one, and only in one is it so that ${edge.move.words}.`);
    const outcome = advance(model, world, choice);
    world = outcome.world;
    return { ...outcome, move: choice.move };
  });
  return { name: nameOf(steps.map(({ move }) => move)), start, steps };
}

/** Leaves out the moves that go without saying. */
function nameOf(moves: Move[]): string {
  const telling = moves.filter(({ type }, at) => {
    const next = moves[at + 1];
    if (type === 'api.respond') return !(next?.blocks && next.type !== 'api.respond');
    if (type === 'store.load') return moves[at - 1]?.type === 'host';
    return type !== 'store.flush' || next !== undefined;
  });
  return telling.map(({ words }) => words).join(', ') || 'nothing happens';
}

import type { Move } from '../report/move.ts';
import { advance, begin, choicesIn } from './environment.ts';
import { type Edge, type Goal, type Graph, type Vertex, waysTo } from './graph.ts';
import type { Turn } from './invariants.ts';
import type { Model, Taken } from './world.ts';
import type { Choice } from './world-step.ts';

/** One run of the model, with its whole history and nothing abstracted. */
export interface Run {
  name: string;
  start: Taken;
  steps: (Taken & { move: Move })[];
}

/**
 * Runs that reach every goal of the graph between them, each a shortest way to one goal and then on to rest. They keep
 * to the edges that `allows` names, and skip the goals in `shown`, to which they add their own.
 */
export function coveringRuns(
  model: Model,
  { vertices }: Graph,
  allows: (edge: Edge) => boolean = () => true,
  shown: Set<Goal> = new Set(),
): Run[] {
  const isOver = ({ isAtRest, isBusy, withheld }: Vertex): boolean =>
    isAtRest && !isBusy && (withheld !== 'all' || Number.isFinite(model.bounds.exchanges));
  const onward = waysTo(vertices, isOver, (edge) => allows(edge) && !edge.isEscape);
  const via = new Map<Vertex, Edge | undefined>([[vertices[0] as Vertex, undefined]]);
  const firsts = new Map<Goal, Edge>();
  for (const { edges } of via.keys()) {
    for (const edge of edges.filter(allows)) {
      if (!via.has(edge.to)) via.set(edge.to, edge);
      if (onward.has(edge.to)) for (const goal of edge.goals) if (!firsts.has(goal)) firsts.set(goal, edge);
    }
  }
  const start: Replayed = { taken: begin(model), next: new Map() };
  const runs: Run[] = [];
  // The farthest first, since the way to it shows many that are nearer.
  for (const [goal, edge] of [...firsts].reverse()) {
    if (shown.has(goal)) continue;
    const edges = [edge];
    for (let before = via.get(edge.from); before; before = via.get(before.from)) edges.unshift(before);
    for (let after = onward.get(edge.to); after; after = onward.get(after.to)) edges.push(after);
    for (const each of edges.flatMap(({ goals }) => goals)) shown.add(each);
    runs.push(replay(model, start, edges));
  }
  return runs.reverse();
}

/** Worlds with one key may list their choices in another order, so words are matched first. */
export function choiceFor(choices: readonly Choice[], { move, choice: index }: Turn): Choice {
  const isSame = (choice: Choice | undefined): boolean => choice?.move.words === move.words;
  const choice = isSame(choices[index]) ? choices[index] : choices.find(isSame);
  if (!choice) throw new Error(`Two states were taken for one, and only in one is it so that ${move.words}.`);
  return choice;
}

/** A step that has been replayed. Runs that begin alike share their steps, so the cost does not grow with their length. */
interface Replayed {
  taken: Taken;
  choices?: Choice[];
  next: Map<Edge, Replayed>;
}

function replay(model: Model, start: Replayed, edges: Edge[]): Run {
  let at = start;
  const steps = edges.map((edge) => {
    const { world } = at.taken;
    at.choices ??= choicesIn(model, world);
    const next = at.next.get(edge) ?? { taken: advance(model, world, choiceFor(at.choices, edge)), next: new Map() };
    at.next.set(edge, next);
    at = next;
    return next.taken as Run['steps'][number];
  });
  return { name: nameOf(steps.map(({ move }) => move)), start: start.taken, steps };
}

/** Leaves out the moves that go without saying. */
function nameOf(moves: Move[]): string {
  const telling = moves.filter(({ type }, at) => {
    const next = moves[at + 1];
    if (type === 'api.respond') return !(next?.blocks && next.type !== 'api.respond');
    if (type === 'store.load') return moves[at - 1]?.type === 'host';
    return type !== 'store.flush' || next !== undefined;
  });
  return telling.map(({ words }) => words).join(', ');
}

import type { AnyTransitionDefinition } from 'xstate';
import type { Move } from '../report/move.ts';
import type { Tally } from '../report/report.ts';
import type { World } from './world.ts';

/** Several times the longest way through an Exchange. It stops a counter that runs away long before `bounds.states`. */
export const MAX_DEPTH = 200;

/** A state of the graph. The search is breadth first, so following `via` back gives a shortest path. */
export interface Vertex {
  id: number;
  depth: number;
  /** The first world that had this key. It is let go once its moves have been made. */
  world: World | undefined;
  via: Edge | undefined;
  edges: Edge[];
  /** The states that its machines are in. */
  controlState: string;
  /** No Exchange is under way. */
  isAtRest: boolean;
  /** It has a move that a real app would make by itself. */
  isBusy: boolean;
  /** The host's machine is done, or in a state that is tagged `idle`. */
  isIdle: boolean;
  /** A bound kept back all of its moves, or an answer to a request, or some other event that the host would have taken. */
  withheld: 'all' | 'answer' | 'some' | undefined;
}

export interface Edge {
  from: Vertex;
  to: Vertex;
  move: Move;
  /** The move's place among the choices of its state. */
  choice: number;
  /** The host stops the Exchange, or the process fails. Neither counts as progress. */
  isEscape: boolean;
  /** An Exchange ended. */
  isEnding: boolean;
  /** `path.play` can make a real app take it. */
  isPlayable: boolean;
  /** What it shows, for choosing paths that show everything between them. */
  goals: Goal[];
}

/** A transition, or a kind of move in a control state. */
export type Goal = AnyTransitionDefinition | string;

export interface Graph {
  vertices: Vertex[];
  moves: number;
  tally: Tally;
  /** No state was left out for their number, or for its distance. */
  isExhaustive: boolean;
}

export function edgesTo(vertex: Vertex): Edge[] {
  const edges: Edge[] = [];
  for (let edge = vertex.via; edge; edge = edge.from.via) edges.push(edge);
  return edges.reverse();
}

export function edgesInto(vertices: Vertex[], counts: (edge: Edge) => boolean): Edge[][] {
  const into = vertices.map((): Edge[] => []);
  for (const { edges } of vertices) for (const edge of edges) if (counts(edge)) into[edge.to.id]?.push(edge);
  return into;
}

/** From each state that has a way to one of the goals, the first edge of a shortest one. */
export function waysTo(
  vertices: Vertex[],
  isGoal: (vertex: Vertex) => boolean,
  counts: (edge: Edge) => boolean,
): Map<Vertex, Edge | undefined> {
  const into = edgesInto(vertices, counts);
  const ways = new Map<Vertex, Edge | undefined>(vertices.filter(isGoal).map((each) => [each, undefined]));
  for (const { id } of ways.keys()) {
    for (const edge of into[id] ?? []) if (!ways.has(edge.from)) ways.set(edge.from, edge);
  }
  return ways;
}

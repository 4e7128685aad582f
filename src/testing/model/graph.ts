import type { Part } from '../chart-parts.ts';
import type { Move } from '../move.ts';
import type { Tally } from '../report.ts';
import type { World } from './world.ts';

/** A state of the graph. The search is breadth first, so following `via` back gives a shortest path. */
export interface Vertex {
  id: number;
  depth: number;
  /** The first world that had this key. It is let go once its moves have been made. */
  world: World | undefined;
  via: Edge | undefined;
  edges: Edge[];
  /** No Exchange is under way. */
  isAtRest: boolean;
}

export interface Edge {
  from: Vertex;
  to: Vertex;
  move: Move;
  /** The move's place among the choices of its state. */
  choice: number;
  /** It is a way out, and no way forward: the host stops the Exchange, or something befalls the process. */
  isEscape: boolean;
}

export type Goal = Part | string;

export interface Graph {
  tally: Tally;
  vertices: Vertex[];
  moves: number;
  /** The nearest edge for each goal: a state or transition of a chart, or a kind of move in a situation. */
  firsts: Map<Goal, Edge | undefined>;
  /** From each state, the first edge of a shortest way to rest. */
  onward: Map<Vertex, Edge | undefined>;
}

export function edgesTo(vertex: Vertex): Edge[] {
  const edges: Edge[] = [];
  for (let edge = vertex.via; edge; edge = edge.from.via) edges.push(edge);
  return edges.reverse();
}

export function traceTo(vertex: Vertex): string[] {
  return edgesTo(vertex).map(({ move }) => move.words);
}

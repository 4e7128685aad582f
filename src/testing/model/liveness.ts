import { isAnswer } from '../move.ts';
import { type Edge, type Graph, traceTo, type Vertex } from './graph.ts';
import { Breach, INVARIANTS } from './invariants.ts';

/** A shortest way to rest from every state, with no escape on it. Throws if a state has none. */
export function waysToRest(vertices: Vertex[]): Graph['onward'] {
  const into = edgesInto(vertices, ({ isEscape }) => !isEscape);
  const onward: Graph['onward'] = new Map(vertices.flatMap((each) => (each.isAtRest ? [[each, undefined]] : [])));
  for (const { id } of onward.keys()) {
    for (const edge of into[id] ?? []) if (!onward.has(edge.from)) onward.set(edge.from, edge);
  }
  const stuck = vertices.filter((vertex) => !onward.has(vertex));
  // A state that nothing changes any more shows the cause better than the earlier ones that must lead to it.
  const end = stuck.find(({ edges }) => edges.every(({ isEscape, from, to }) => isEscape || to === from)) ?? stuck[0];
  if (!end) return onward;
  throw new Breach(INVARIANTS.noDeadEnd, 'From here, no move lets it finish.').after(traceTo(end));
}

/** Throws if the charts can go on asking, and being answered, for ever. */
export function checkTermination(vertices: Vertex[]): void {
  const into = edgesInto(vertices, ({ move }) => isAnswer(move));
  const exits = vertices.map(({ edges }) => edges.filter(({ move }) => isAnswer(move)).length);
  const ending = new Set(vertices.filter(({ id }) => exits[id] === 0));
  for (const { id } of ending) {
    for (const { from } of into[id] ?? []) {
      exits[from.id] = (exits[from.id] as number) - 1;
      if (exits[from.id] === 0) ending.add(from);
    }
  }
  // Each state that is left has an answer that leads to another, so a walk among them must come round.
  const endless = ({ edges }: Vertex): Edge[] => edges.filter(({ to, move }) => isAnswer(move) && !ending.has(to));
  let at = vertices.find((vertex) => !ending.has(vertex));
  if (!at) return;
  for (const walked = new Set<Vertex>(); !walked.has(at); at = (endless(at)[0] as Edge).to) walked.add(at);
  const loop = shortestLoop(at, endless);
  const detail = `The last ${loop.length} move(s) can repeat for ever.`;
  throw new Breach(INVARIANTS.bounded, detail).after([...traceTo(at), ...loop]);
}

function shortestLoop(start: Vertex, edgesFrom: (vertex: Vertex) => Edge[]): string[] {
  const ways = new Map<Vertex, string[]>([[start, []]]);
  for (const [vertex, way] of ways) {
    for (const { to, move } of edgesFrom(vertex)) {
      if (to === start) return [...way, move.words];
      if (!ways.has(to)) ways.set(to, [...way, move.words]);
    }
  }
  return [];
}

function edgesInto(vertices: Vertex[], counts: (edge: Edge) => boolean): Edge[][] {
  const into = vertices.map((): Edge[] => []);
  for (const { edges } of vertices) for (const edge of edges) if (counts(edge)) into[edge.to.id]?.push(edge);
  return into;
}

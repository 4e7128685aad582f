import type { AnyStateMachine } from 'xstate';
import { partsOf } from '../report/chart-parts.ts';
import { isAnswer } from '../report/move.ts';
import { type Edge, edgesInto, edgesTo, MAX_DEPTH, type Vertex, waysTo } from './graph.ts';
import { HOST_INVARIANTS, INVARIANTS, Violation } from './invariants.ts';

/** A path that is cut at the horizon, and has no more of the host's events than this, is taken to run on by itself. */
const FEW_EVENTS = 10;

/** Throws if an Exchange can get to where it cannot finish, except by being stopped. */
export function checkDeadEnds(vertices: Vertex[]): void {
  const isForward = ({ isEscape }: Edge): boolean => !isEscape;
  const ways = waysTo(
    vertices,
    ({ isAtRest, withheld }) => isAtRest || withheld === 'all' || withheld === 'answer',
    isForward,
  );
  // A host that starts one Exchange as another ends is never at rest, and yet each of them finishes.
  const ending = waysTo(vertices, ({ edges }) => edges.some((edge) => edge.isEnding && isForward(edge)), isForward);
  const stuck = vertices.filter((vertex) => !ways.has(vertex) && !ending.has(vertex));
  // A state that nothing changes any more shows the cause better than the earlier ones that must lead to it.
  const end = stuck.find(({ edges }) => edges.every(({ isEscape, from, to }) => isEscape || to === from)) ?? stuck[0];
  if (end) throw new Violation(INVARIANTS.noDeadEnd, 'From here, no move lets it finish.').at(edgesTo(end));
}

/** Throws if the host's machine can get to where it has no move, or can only go round, and is neither done nor idle. */
export function checkHost(vertices: Vertex[], machine: AnyStateMachine): void {
  const isFree = ({ isIdle, withheld }: Vertex): boolean => isIdle || withheld !== undefined;
  const moving = ({ edges }: Vertex): Edge[] => edges.filter(({ from, to, move }) => to !== from || isAnswer(move));
  const stuck = vertices.find((vertex) => !isFree(vertex) && moving(vertex).length === 0);
  if (stuck) {
    const detail = `Nothing moves it on from ${stuck.controlState}. Handle what it waits for, list that in \`events\`, or tag the state 'idle'.`;
    throw new Violation(HOST_INVARIANTS.notStuck, detail).at(edgesTo(stuck));
  }
  // A machine that names no end may rest wherever it waits for its user.
  const hasEnd = partsOf(machine).states.some(
    ({ type, tags, parent }) => tags.includes('idle') || (type === 'final' && !parent?.parent),
  );
  const awaitsUser = (vertex: Vertex): boolean => vertex.isAtRest && moving(vertex).some(({ move }) => !isAnswer(move));
  const isHome = (vertex: Vertex): boolean => vertex.isIdle || (!hasEnd && awaitsUser(vertex));
  const promising = controlStatesLeadingTo(
    vertices,
    (vertex) => isHome(vertex) || !vertex.isAtRest || (isFree(vertex) && vertex.depth <= MAX_DEPTH),
  );
  const ways = waysTo(
    vertices,
    (vertex) => isHome(vertex) || (isFree(vertex) && (!vertex.isAtRest || promising.has(vertex.controlState))),
    () => true,
  );
  const trapped = vertices.find((vertex) => !ways.has(vertex));
  if (!trapped) return;
  const detail = `From ${trapped.controlState}, no move leads to a state that is final or tagged 'idle'.`;
  const loop = loopFrom(trapped, moving);
  throw loop
    ? loopViolation(HOST_INVARIANTS.wayOut, loop, `${detail} `)
    : new Violation(HOST_INVARIANTS.wayOut, detail).at(edgesTo(trapped));
}

/**
 * The control states, with no Exchange under way, from which some context leads to a goal. A state at the horizon is judged
 * by these, or else a counter that grows for ever would hide a trap behind it.
 */
function controlStatesLeadingTo(vertices: Vertex[], isGoal: (vertex: Vertex) => boolean): Set<string> {
  const ways = waysTo(vertices, isGoal, () => true);
  return new Set([...ways.keys()].flatMap(({ isAtRest, controlState }) => (isAtRest ? controlState : [])));
}

/**
 * Throws if the charts can go on asking, and being answered, for ever. An agent that is played by its outcomes has no
 * count of turns, so there a loop counts only if an Exchange ends in it.
 */
export function checkTermination(vertices: Vertex[], isByOutcomes: boolean): void {
  const isUnasked = ({ move, from }: Edge): boolean => isAnswer(move) && !from.isIdle;
  const into = edgesInto(vertices, isUnasked);
  const exits = vertices.map(({ edges }) => edges.filter(isUnasked).length);
  const ending = new Set(vertices.filter(({ id }) => exits[id] === 0));
  for (const { id } of ending) {
    for (const { from } of into[id] ?? []) {
      exits[from.id] = (exits[from.id] as number) - 1;
      if (exits[from.id] === 0) ending.add(from);
    }
  }
  // Each state that is left has an answer that leads to another.
  const endless = ({ edges }: Vertex): Edge[] => edges.filter((edge) => isUnasked(edge) && !ending.has(edge.to));
  const left = vertices.filter((vertex) => !ending.has(vertex));
  if (left[0] && !isByOutcomes) throw loopViolation(INVARIANTS.bounded, loopFrom(left[0], endless) as Edge[]);
  for (const edge of left.flatMap(endless).filter(({ isEnding }) => isEnding)) {
    const back = edge.to === edge.from ? [] : shortestWay(edge.to, edge.from, endless);
    if (back) throw loopViolation(INVARIANTS.bounded, [edge, ...back]);
  }
}

/** Throws if a path has come as far as the search goes with nobody asking: its context differs each time round. */
export function checkRunaway(farthest: Vertex): void {
  const edges = edgesTo(farthest);
  if (edges.filter(({ move, from }) => !isAnswer(move) || from.isIdle).length > FEW_EVENTS) return;
  const lastLaps = edges.slice(-edges.length / 4);
  if (!lastLaps.some(({ isEnding }) => isEnding)) return;
  const start = edges.findIndex(({ from }) => lastLaps.some((late) => late.from.controlState === from.controlState));
  const { controlState } = (edges[start] as Edge).from;
  const ending = edges.findIndex(({ isEnding }, at) => isEnding && at >= start);
  const end = edges.findIndex(({ to }, at) => to.controlState === controlState && at >= ending);
  const detail = `It is in ${controlState} again, and is still going round ${edges.length} moves from the start.`;
  throw new Violation(INVARIANTS.bounded, detail).at(edges.slice(0, end + 1));
}

/** The loop that a walk comes to, unless it ends at a state whose moves were not made. */
function loopFrom(start: Vertex, edgesFrom: (vertex: Vertex) => Edge[]): Edge[] | undefined {
  let at: Vertex | undefined = start;
  for (const walked = new Set<Vertex>(); at && !walked.has(at); at = edgesFrom(at)[0]?.to) walked.add(at);
  return at && shortestWay(at, at, edgesFrom);
}

function loopViolation(invariant: string, loop: Edge[], cause = ''): Violation {
  const detail = `${cause}The last ${loop.length} move(s) can repeat for ever.`;
  return new Violation(invariant, detail).at([...edgesTo((loop[0] as Edge).from), ...loop]);
}

function shortestWay(start: Vertex, end: Vertex, edgesFrom: (vertex: Vertex) => Edge[]): Edge[] | undefined {
  const ways = new Map<Vertex, Edge[]>([[start, []]]);
  for (const [vertex, way] of ways) {
    for (const edge of edgesFrom(vertex)) {
      if (edge.to === end) return [...way, edge];
      if (!ways.has(edge.to)) ways.set(edge.to, [...way, edge]);
    }
  }
  return undefined;
}

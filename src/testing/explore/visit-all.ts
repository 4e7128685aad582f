import type { AnyActorLogic, AnyMachineSnapshot, EventObject } from 'xstate';
import { getAdjacencyMap } from 'xstate/graph';
import { chartOf } from '../../../machines/identity.ts';
import { activeNodesOf, transitionsIn } from '../../xstate-internals.ts';
import { isAnswer, kindOf, type Move } from '../report/move.ts';
import { partsIn, Tally } from '../report/report.ts';
import { beamOf } from './beam.ts';
import { advance, begin, choicesIn } from './environment.ts';
import { type Edge, edgesTo, type Goal, type Graph, MAX_DEPTH, type Vertex } from './graph.ts';
import { Violation } from './invariants.ts';
import { checkRunaway } from './liveness.ts';
import { keyOf } from './state-key.ts';
import {
  activeExchanges,
  isOutOfBounds,
  type Model,
  rootOf,
  type Segment,
  type StepRecord,
  type Taken,
  type World,
} from './world.ts';
import type { Choice } from './world-step.ts';

const MAX_STATES = 50_000;
/** A few seconds' work. After that, the outcomes of a host's agents are sampled. */
const EXHAUSTIVE_MOVES = 25_000;

type Turn = EventObject & { choice: Choice; index: number; isPreempted: boolean };

/** Visits every state within the bounds. Throws a `Violation` at the nearest one that breaks an invariant. */
export function visitAll(model: Model, tally = new Tally()): Graph {
  const search = new Search(model, tally);
  getAdjacencyMap({ transition: (from: Vertex, turn: Turn) => search.follow(from, turn) } as unknown as AnyActorLogic, {
    fromState: search.arrive(begin(model), undefined),
    events: (vertex: Vertex) => search.turnsFrom(vertex),
    serializeState: ({ id }: Vertex) => String(id),
    serializeEvent: ({ index }: Turn) => String(index),
  });
  const { vertices, moves, isExhaustive } = search;
  return { vertices, moves, tally, isExhaustive };
}

class Search implements Graph {
  readonly vertices: Vertex[] = [];
  readonly tally: Tally;
  moves = 0;
  isExhaustive = true;
  readonly #model: Model;
  readonly #known = new Map<string, Vertex>();
  readonly #segments = new Set<Segment>();
  /** The steps inside those segments. They take as long as moves do. */
  #innerSteps = 0;
  #sample: { depth: number; count: number; vertices: Set<Vertex> } | undefined;
  /** The world whose moves are being made. */
  #world: World | undefined;

  constructor(model: Model, tally: Tally) {
    this.tally = tally;
    this.#model = model;
  }

  turnsFrom(vertex: Vertex): Turn[] {
    const world = vertex.world as World;
    vertex.world = undefined;
    this.#world = world;
    if (this.#isLeftOut(vertex)) {
      this.isExhaustive = false;
      vertex.withheld = 'all';
    }
    if (vertex.withheld) return [];
    const withheld: Choice[] = [];
    const choices = atVertex(vertex, () => choicesIn(this.#model, world, withheld));
    const { snapshot, notes } = rootOf(world.tree);
    if (!notes.monitor && withheld.some(({ move }) => (move.event ? snapshot.can(move.event) : isAnswer(move))))
      vertex.withheld = 'some';
    if (withheld.some((choice) => choice.move.event?.toolCallId && this.#reachesCall(choice)))
      vertex.withheld = 'answer';
    // What a real app does by itself, it does before anything else can be made to happen.
    vertex.isBusy = choices.some(({ isAutomatic }) => isAutomatic);
    return choices.map((choice, index) => ({
      type: choice.move.type,
      choice,
      index,
      isPreempted: vertex.isBusy && !choice.isAutomatic,
    }));
  }

  follow(from: Vertex, { choice, index, isPreempted }: Turn): Vertex {
    const { move } = choice;
    const world = this.#world as World;
    const taken = atVertex(from, () => advance(this.#model, world, choice), { move, choice: index });
    const { step } = taken;
    const to = this.arrive(taken, from);
    const edge: Edge = {
      from,
      to,
      move,
      choice: index,
      isEscape: move.type === 'host' ? step.isInterrupted : !isAnswer(move),
      isEnding: step.ended.length > 0,
      isPlayable: taken.isPlayable === true && !isPreempted,
      goals: [...step.microsteps.flatMap(transitionsIn), ...this.#kindsOf(move, from, world)],
    };
    from.edges.push(edge);
    this.moves++;
    if (to.id === 0 || to.via) return to;
    to.via = edge;
    const { states = MAX_STATES } = this.#model.bounds;
    if (this.vertices.length > states && !this.#maySample) throw tooLarge(`more than ${states} states`, to);
    if (to.depth <= MAX_DEPTH) return to;
    checkRunaway(to);
    if (!this.#maySample) throw tooLarge(`states that are more than ${MAX_DEPTH} moves away`, to);
    return to;
  }

  arrive({ world, step }: Taken, from: Vertex | undefined): Vertex {
    this.#count(step);
    for (const stopReason of step.ended) this.tally.ended(stopReason);
    const key = keyOf(world, this.#model);
    const known = this.#known.get(key);
    if (known) return known;
    const isCut = isOutOfBounds(world, this.#model);
    const { snapshot } = rootOf(world.tree);
    const vertex: Vertex = {
      id: this.vertices.length,
      depth: from ? from.depth + 1 : 0,
      world,
      via: undefined,
      edges: [],
      controlState: controlStateOf(world),
      isAtRest: isCut || activeExchanges(world.tree).length === 0,
      isBusy: false,
      isIdle: snapshot.status === 'done' || snapshot.hasTag('idle'),
      withheld: isCut ? 'all' : undefined,
    };
    this.#known.set(key, vertex);
    this.vertices.push(vertex);
    return vertex;
  }

  get #maySample(): boolean {
    return this.#segments.size > 0 && this.#model.bounds.states === undefined;
  }

  /** Whether an answer that a bound keeps back would get as far as its call. */
  #reachesCall(choice: Choice): boolean {
    try {
      const { microsteps, asides } = advance(this.#model, this.#world as World, choice).step;
      return (
        microsteps.some(({ snapshot }) => chartOf((snapshot as AnyMachineSnapshot).machine) === 'toolExecution') ||
        asides.some((aside) => 'segment' in aside)
      );
    } catch {
      // A fault beyond the bounds is not reported.
      return true;
    }
  }

  #isLeftOut(vertex: Vertex): boolean {
    const { id, depth } = vertex;
    if (depth > MAX_DEPTH) return true;
    if (!this.#maySample || this.moves + this.#innerSteps < EXHAUSTIVE_MOVES) return false;
    if (this.#sample?.depth !== depth) {
      const count = this.#sample ? this.#sample.count + 1 : 0;
      const level = this.vertices.slice(id).filter((each) => each.depth === depth);
      this.#sample = { depth, count, vertices: beamOf(level, count) };
    }
    return !this.#sample.vertices.has(vertex) && rootOf((this.#world as World).tree).snapshot.status === 'active';
  }

  #count({ microsteps, asides, workflowSteps }: StepRecord): void {
    for (const step of workflowSteps) this.tally.addWorkflowStep(step);
    for (const each of microsteps) this.tally.add(partsIn(each.snapshot as AnyMachineSnapshot, each._transitions));
    for (const aside of asides) {
      if (!('segment' in aside) || this.#segments.has(aside.segment)) continue;
      this.#segments.add(aside.segment);
      this.#innerSteps += aside.segment.steps.length;
      for (const { step } of aside.segment.steps) this.#count(step);
    }
  }

  /** Agents that run side by side have too many control states for a path through each. */
  #kindsOf(move: Move, from: Vertex, { tree }: World): Goal[] {
    if (!this.#model.openByOutcomes) return [`${kindOf(move)} in ${from.controlState}`];
    const states = move.event ? activeNodesOf(rootOf(tree).snapshot) : [];
    return [move.words, ...states.map(({ id }) => `${kindOf(move)} in ${id}`)];
  }
}

/** Gives a violation its path. */
function atVertex<T>(vertex: Vertex, work: () => T, last?: Pick<Edge, 'move' | 'choice'>): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof Violation ? error.at([...edgesTo(vertex), ...(last ? [last] : [])]) : error;
  }
}

/** The states that the machines are in, without regard to how many are in each. */
function controlStateOf({ tree }: World): string {
  const values = [...tree.values()].flatMap(({ snapshot }) => (snapshot ? JSON.stringify(snapshot.value) : []));
  return [...new Set(values)].sort().join();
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

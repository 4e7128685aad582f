import type { AnyStateMachine, SnapshotFrom } from 'xstate';
import type { Move } from '../report/move.ts';
import type { Report } from '../report/report.ts';
import type { Goal } from './graph.ts';
import { type ExploreOptions, modelOf, workflowsIn } from './options.ts';
import { coveringRuns, type Run } from './paths.ts';
import { type PlayOptions, playApp } from './play.ts';
import { checkBounds, searchUntilSettled } from './verify.ts';
import { rootOf } from './world.ts';

/** A way from the initial state to one in which no Exchange runs. */
export interface ExploredPath<Machine extends AnyStateMachine> {
  /** The moves in plain words, fit for the name of a test. */
  name: string;
  /** Each move, with your machine's snapshot after it. */
  steps: { move: Move; snapshot: SnapshotFrom<Machine> }[];
}

/** A path that a real app can be made to take. */
export interface PlayablePath<Machine extends AnyStateMachine> extends ExploredPath<Machine> {
  /** Takes your app along the path, and rejects at the first move that it does not follow. Needs Node. */
  play<App>(options: PlayOptions<App, SnapshotFrom<Machine>>): Promise<void>;
}

/** What `exploreMachine` found, when every invariant held. */
export interface Exploration<Machine extends AnyStateMachine> extends Report {
  /** How many states there are, of all the machines together. */
  states: number;
  /** How many moves were made, over all the states. */
  moves: number;
  /** The guards that gave only one answer, and might give the other for a value that was not played. Any makes `exhaustive` false. */
  oneSidedGuards: string[];
  /** Short paths that between them take every transition that the model and your `events` can bring about. */
  paths: PlayablePath<Machine>[];
  /** Paths for the other transitions, which need a timer to fire, or your own code to fail or to decide. */
  unplayable: ExploredPath<Machine>[];
}

/**
 * Visits every state of a machine that has `agent.machine` inside it, with each agent ending in every way that it
 * can. Nothing is sent and no tool runs. Throws an `InvariantError`, with a shortest path, if an invariant breaks, or
 * if the machine can get stuck or go round for ever.
 *
 * @example
 * exploreMachine(desk, {
 *   events: (_, pending) => [{ type: 'ask' }, ...pending.map(({ toolCallId }) => ({ type: 'approve', toolCallId }))],
 *   invariants: { 'a closed ticket has an answer': (s) => !s.matches('closed') || s.context.answer !== '' },
 * });
 */
export function exploreMachine<Machine extends AnyStateMachine>(
  machine: Machine,
  options: ExploreOptions<Machine> = {},
): Exploration<Machine> {
  const { model, graph, isSettled } = searchUntilSettled((known) => modelOf(machine, options, known));
  const oneSidedGuards = model.values.guards.oneSided;
  const { vertices, moves, tally, isExhaustive } = graph;
  model.values.checkUsed();
  checkBounds(model, graph);
  tally.checkReaches(
    'exploreMachine',
    [machine, ...workflowsIn(machine)],
    options.reaches ?? [],
    'List the `events` or `bounds.outputs` that lead there.',
  );
  const pathOf = ({ name, steps }: Run): ExploredPath<Machine> => ({
    name,
    steps: steps.map(({ move, world }) => ({ move, snapshot: rootOf(world.tree).snapshot as SnapshotFrom<Machine> })),
  });
  const shown = new Set<Goal>();
  const paths = coveringRuns(model, graph, ({ isPlayable }) => isPlayable, shown).map(
    (run): PlayablePath<Machine> => ({ ...pathOf(run), play: (given) => playApp(run, given as never) }),
  );
  const unplayable = coveringRuns(model, graph, () => true, shown).map(pathOf);
  const report = tally.report(machine, isExhaustive && isSettled && oneSidedGuards.length === 0);
  return { states: vertices.length, moves, paths, unplayable, oneSidedGuards, ...report };
}

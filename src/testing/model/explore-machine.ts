import { type AnyEventObject, type AnyStateMachine, type InputFrom, type SnapshotFrom, StateMachine } from 'xstate';
import { anything, type Check, checkFields, count, flag, func, list, object } from '../../fields.ts';
import type { ApprovalRequest } from '../../ledger/result.ts';
import type { Move } from '../move.ts';
import type { Report } from '../report.ts';
import { type Bounds, DEFAULT_BOUNDS, FAILURES, ODD_REPLIES } from './bounds.ts';
import { coveringRuns } from './paths.ts';
import { search } from './search.ts';
import { type Model, rootOf } from './world.ts';

/** What `exploreMachine` takes after the machine. */
export interface ExploreOptions<Machine extends AnyStateMachine> {
  input?: InputFrom<Machine>;
  /** The events that your machine may get in a state: from a user, from its timers, and from its other actors. */
  events?: (snapshot: SnapshotFrom<Machine>, pendingApprovals: ApprovalRequest[]) => readonly AnyEventObject[];
  /** What must hold of your machine in every state, by name. The Exchange's own invariants are always checked. */
  invariants?: Record<string, (snapshot: SnapshotFrom<Machine>) => boolean>;
  /** Also persists and restores the machine, at every point at which an Exchange runs. */
  restores?: boolean;
  bounds?: Partial<Bounds>;
}

/** A way from the initial state to one in which no Exchange runs. */
export interface ExploredPath<Machine extends AnyStateMachine> {
  /** The moves in plain words, fit for the name of a test. */
  name: string;
  /** Each move, with your machine's snapshot after it. */
  steps: { move: Move; snapshot: SnapshotFrom<Machine> }[];
}

/** What `exploreMachine` found, when every invariant held. */
export interface Exploration<Machine extends AnyStateMachine> extends Report {
  /** How many states there are, of all the machines together. */
  states: number;
  /** How many moves were made, over all the states. */
  moves: number;
  /** Short paths that between them take every transition that can be taken within the bounds. */
  paths: ExploredPath<Machine>[];
}

const OPTION_FIELDS = { input: anything, events: func, invariants: object, restores: flag, bounds: object };

const someOf =
  (names: readonly string[]): Check =>
  (value) =>
    Array.isArray(value) && value.every((each) => names.includes(each)) ? undefined : `some of ${names.join(', ')}`;

const BOUND_FIELDS: Record<keyof Bounds, Check> = {
  turns: count(0),
  calls: count(0),
  exchanges: count(1),
  tools: list,
  inputs: object,
  outputs: (value) => (Array.isArray(value) && value.length > 0 ? undefined : 'an array of at least one value'),
  replies: someOf(ODD_REPLIES),
  failures: someOf(FAILURES),
  times: object,
  states: count(1),
};

/**
 * Visits every state of a machine that has `agent.machine` inside it, playing the API, the tools and the hooks in every
 * order. Nothing is sent and no tool runs. Throws an `InvariantError`, with a shortest path, if an invariant breaks.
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
  const model = modelOf(machine, options);
  const graph = search(model);
  if (!graph.vertices.some(({ isAtRest }) => !isAtRest)) {
    throw new Error(
      'exploreMachine reached no Exchange, so it checked nothing. Give it the `events` that lead to a state which ' +
        'invokes agent.machine or agent.conversationMachine, and `bounds.exchanges` for all that start together.',
    );
  }
  const paths = coveringRuns(model, graph).map(({ name, steps }) => ({
    name,
    steps: steps.map(({ move, world }) => ({ move, snapshot: rootOf(world.tree).snapshot as SnapshotFrom<Machine> })),
  }));
  return {
    states: graph.vertices.length,
    moves: graph.moves,
    paths,
    ...graph.tally.report(machine, true),
  };
}

export function modelOf<Machine extends AnyStateMachine>(machine: Machine, options: ExploreOptions<Machine>): Model {
  if (!((machine as unknown) instanceof StateMachine))
    throw new TypeError('exploreMachine takes an XState machine: agent.machine, or one of yours that invokes it.');
  checkFields('exploreMachine', options, OPTION_FIELDS);
  const { input, events = () => [], invariants = {}, restores = false, bounds = {} } = options;
  checkFields('exploreMachine: bounds', bounds, BOUND_FIELDS);
  checkEach('exploreMachine: invariants', invariants, func);
  const times = { ...DEFAULT_BOUNDS.times, ...bounds.times };
  checkEach('exploreMachine: bounds.times', times, count(0));
  const given = Object.fromEntries(Object.entries(bounds).filter(([, value]) => value !== undefined));
  const settled = { machine, input, restores, followers: [], approver: 'host', isStored: false } as const;
  return { ...settled, bounds: { ...DEFAULT_BOUNDS, ...given, times }, events, invariants } as unknown as Model;
}

function checkEach(what: string, record: object, check: Check): void {
  checkFields(what, record, Object.fromEntries(Object.keys(record).map((name) => [name, check])));
}

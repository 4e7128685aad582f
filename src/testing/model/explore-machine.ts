import { type AnyEventObject, type AnyStateMachine, type InputFrom, type SnapshotFrom, StateMachine } from 'xstate';
import { chartOf } from '../../../machines/identity.ts';
import { anything, type Check, checkFields, count, flag, func, object, oneOf } from '../../fields.ts';
import { isObject } from '../../history/json.ts';
import type { ApprovalRequest, ResultRequest } from '../../ledger/result.ts';
import type { AgentConfig } from '../../runtime/config.ts';
import type { ExchangeLogic } from '../../runtime/exchange-logic.ts';
import { nodesBelow, stateNamed } from '../chart-parts.ts';
import type { Move } from '../move.ts';
import type { Report } from '../report.ts';
import { type Bounds, boundsFor, DEFAULT_BOUNDS, FAILURES, ODD_REPLIES } from './bounds.ts';
import { Clues } from './clues.ts';
import type { Goal } from './graph.ts';
import { byOutcomes } from './outcomes.ts';
import { coveringRuns, type Run } from './paths.ts';
import { type PlayOptions, playApp } from './play.ts';
import { toolsBelow, Values } from './values.ts';
import { checkBounds, verify } from './verify.ts';
import { isExchange, type Model, rootOf } from './world.ts';

/** What `exploreMachine` takes after the machine. */
export interface ExploreOptions<Machine extends AnyStateMachine> {
  input?: InputFrom<Machine>;
  /** The events that your machine may get in a state: from a user, or from an actor that listens for them. */
  events?: (
    snapshot: SnapshotFrom<Machine>,
    pendingApprovals: ApprovalRequest[],
    pendingResults: ResultRequest[],
  ) => readonly AnyEventObject[];
  /** What must hold of your machine in every state, by name. The Exchange's own invariants are always checked. */
  invariants?: Record<string, (snapshot: SnapshotFrom<Machine>) => boolean>;
  /** States of your machine, or of an agent's workflow, that some path must get to: `'sent'`, `'review.editing'` or `'#id'`. */
  reaches?: readonly string[];
  /** `outcomes`, the default, plays an agent by what its host can see. `steps` also plays every order inside it. */
  agents?: 'outcomes' | 'steps';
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
  /** Short paths that between them take every transition that the model and your `events` can bring about. */
  paths: PlayablePath<Machine>[];
  /** Paths for the other transitions, which need a timer to fire, or your own code to fail or to decide. */
  unplayable: ExploredPath<Machine>[];
}

const names: Check = (value) =>
  Array.isArray(value) && value.every((each) => typeof each === 'string') ? undefined : 'an array of names';
const values: Check = (value) =>
  Array.isArray(value) && value.length > 0 ? undefined : 'an array of at least one value';

const OPTION_FIELDS: Record<keyof ExploreOptions<AnyStateMachine>, Check> = {
  input: anything,
  events: func,
  invariants: object,
  reaches: names,
  agents: oneOf(['outcomes', 'steps']),
  restores: flag,
  bounds: object,
};

const someOf =
  (names: readonly string[]): Check =>
  (value) =>
    Array.isArray(value) && value.every((each) => names.includes(each)) ? undefined : `some of ${names.join(', ')}`;

const BOUND_FIELDS: Record<keyof Bounds, Check> = {
  turns: count(0),
  calls: count(0),
  exchanges: count(1),
  tools: names,
  inputs: object,
  outputs: (value) => (isObject(value) ? undefined : values(value) && 'lists of values by name, or one list'),
  replies: someOf(ODD_REPLIES),
  failures: someOf(FAILURES),
  times: object,
  states: count(1),
};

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
  const model = modelOf(machine, options);
  const graph = verify(model);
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
  return { states: vertices.length, moves, paths, unplayable, ...tally.report(machine, isExhaustive) };
}

export function modelOf<Machine extends AnyStateMachine>(machine: Machine, options: ExploreOptions<Machine>): Model {
  if (!((machine as unknown) instanceof StateMachine))
    throw new TypeError('exploreMachine takes an XState machine: agent.machine, or one of yours that invokes it.');
  checkFields('exploreMachine', options, OPTION_FIELDS);
  const {
    input,
    events = () => [],
    invariants = {},
    reaches = [],
    agents = 'outcomes',
    restores = false,
    bounds = {},
  } = options;
  checkFields('exploreMachine: bounds', bounds, BOUND_FIELDS);
  checkEach('exploreMachine: invariants', invariants, func);
  for (const name of reaches) stateNamed('exploreMachine: `reaches`', [machine, ...workflowsIn(machine)], name);
  checkEach('exploreMachine: bounds.inputs', bounds.inputs ?? {}, (value) =>
    isObject(value) ? undefined : values(value),
  );
  if (isObject(bounds.outputs)) checkEach('exploreMachine: bounds.outputs', bounds.outputs, values);
  const times = { ...DEFAULT_BOUNDS.times, ...bounds.times };
  checkEach('exploreMachine: bounds.times', times, count(0));
  const given = Object.fromEntries(Object.entries(bounds).filter(([, value]) => value !== undefined));
  const inside = machinesIn(machine);
  const predicates = inside.flatMap((each) => toolsBelow(configIn(each)).map(({ needsApproval }) => needsApproval));
  const clues = new Clues(
    [...inside.filter((each) => !chartOf(each)), ...workflowsIn(machine)],
    [invariants, predicates],
  );
  const limits = { ...boundsFor(clues), ...given, times };
  const model: Model = {
    machine,
    input,
    events: events as Model['events'],
    invariants: invariants as Model['invariants'],
    restores,
    bounds: limits,
    values: new Values(limits, clues),
    standIn: undefined,
    names: ['agent'],
    hasOneAgent: invokedBy(machine).length === 1,
    followers: [],
    approver: 'host',
    isStored: false,
  };
  // The snapshots of an Exchange that is the root are its steps.
  return agents === 'steps' || isExchange(machine) ? model : byOutcomes(model);
}

/** The machine of each `invoke`, for those that have one. */
function invokedBy(machine: AnyStateMachine): AnyStateMachine[] {
  const invokes = nodesBelow(machine.root).flatMap(({ config }) => config.invoke ?? []);
  const logics: unknown[] = invokes.map(({ src }) =>
    typeof src === 'string' ? machine.implementations.actors[src] : src,
  );
  return logics.filter((logic) => logic instanceof StateMachine);
}

/** A machine and all that it can start, down to each agent's. */
function machinesIn(root: AnyStateMachine): AnyStateMachine[] {
  const inside = new Set([root]);
  for (const machine of inside) {
    const declared = Object.values(machine.implementations.actors).filter((logic) => logic instanceof StateMachine);
    if (!isExchange(machine)) for (const each of [...invokedBy(machine), ...declared]) inside.add(each);
  }
  return [...inside];
}

function workflowsIn(root: AnyStateMachine): AnyStateMachine[] {
  return [...new Set(machinesIn(root).flatMap((machine) => configIn(machine)?.governor?.machine ?? []))];
}

function configIn(machine: AnyStateMachine): AgentConfig | undefined {
  return (machine as Partial<ExchangeLogic>).agentConfig;
}

function checkEach(what: string, record: object, check: Check): void {
  checkFields(what, record, Object.fromEntries(Object.keys(record).map((name) => [name, check])));
}

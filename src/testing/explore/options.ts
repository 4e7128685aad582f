import { type AnyEventObject, type AnyStateMachine, type InputFrom, type SnapshotFrom, StateMachine } from 'xstate';
import { chartOf } from '../../../machines/identity.ts';
import { anything, type Check, checkFields, count, flag, func, object, oneOf, text } from '../../fields.ts';
import { isObject } from '../../json/is-object.ts';
import type { ApprovalRequest, ResultRequest } from '../../ledger/result.ts';
import type { AgentConfig } from '../../runtime/config.ts';
import type { ExchangeLogic } from '../../runtime/exchange-logic.ts';
import { arrayOf, someValues } from '../option-checks.ts';
import { nodesBelow, stateNamed } from '../report/chart-parts.ts';
import { Dictionary } from '../values/dictionary.ts';
import { type Bounds, boundsFor, DEFAULT_BOUNDS, FAILURES, ODD_REPLIES } from './bounds.ts';
import { byOutcomes } from './outcomes.ts';
import { PlayedValues, toolsBelow } from './played-values.ts';
import { withoutStore } from './stored-machine.ts';
import { isExchange, type Model } from './world.ts';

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

const names = arrayOf(text, 'an array of names');
const someOf = (all: readonly string[]): Check => arrayOf(oneOf(all), `some of ${all.join(', ')}`);

const OPTION_FIELDS: Record<keyof ExploreOptions<AnyStateMachine>, Check> = {
  input: anything,
  events: func,
  invariants: object,
  reaches: names,
  agents: oneOf(['outcomes', 'steps']),
  restores: flag,
  bounds: object,
};

const BOUND_FIELDS: Record<keyof Bounds, Check> = {
  turns: count(0),
  calls: count(0),
  exchanges: count(1),
  tools: names,
  inputs: object,
  outputs: (value) => (isObject(value) ? undefined : someValues(value) && 'lists of values by name, or one list'),
  replies: someOf(ODD_REPLIES),
  failures: someOf(FAILURES),
  times: object,
  states: count(1),
};

/** `known` is what an earlier search of the same machine has learned. */
export function modelOf<Machine extends AnyStateMachine>(
  machine: Machine,
  options: ExploreOptions<Machine>,
  known?: Dictionary,
): Model {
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
    isObject(value) ? undefined : someValues(value),
  );
  if (isObject(bounds.outputs)) checkEach('exploreMachine: bounds.outputs', bounds.outputs, someValues);
  const times = { ...DEFAULT_BOUNDS.times, ...bounds.times };
  checkEach('exploreMachine: bounds.times', times, count(0));
  const given = Object.fromEntries(Object.entries(bounds).filter(([, value]) => value !== undefined));
  const inside = machinesIn(machine);
  const predicates = inside.flatMap((each) => toolsBelow(configIn(each)).map(({ needsApproval }) => needsApproval));
  const dictionary =
    known ??
    new Dictionary([...inside.filter((each) => !chartOf(each)), ...workflowsIn(machine)], [invariants, predicates]);
  const limits = { ...boundsFor(dictionary), ...given, times };
  const model: Model = {
    machine,
    input,
    events: events as Model['events'],
    invariants: invariants as Model['invariants'],
    restores,
    bounds: limits,
    values: new PlayedValues(limits, dictionary),
    openByOutcomes: undefined,
    names: ['agent'],
    hasOneAgent: invokedBy(machine).length === 1 && declaredIn(machine).length <= 1,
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
  return logics.map(withoutStore).filter((logic) => logic instanceof StateMachine);
}

function declaredIn({ implementations }: AnyStateMachine): AnyStateMachine[] {
  return Object.values(implementations.actors)
    .map(withoutStore)
    .filter((logic) => logic instanceof StateMachine);
}

/** A machine and all that it can start, down to each agent's. */
function machinesIn(root: AnyStateMachine): AnyStateMachine[] {
  const inside = new Set([root]);
  for (const machine of inside) {
    if (!isExchange(machine)) for (const each of [...invokedBy(machine), ...declaredIn(machine)]) inside.add(each);
  }
  return [...inside];
}

export function workflowsIn(root: AnyStateMachine): AnyStateMachine[] {
  return [...new Set(machinesIn(root).flatMap((machine) => configIn(machine)?.governor?.machine ?? []))];
}

function configIn(machine: AnyStateMachine): AgentConfig | undefined {
  return (machine as Partial<ExchangeLogic>).agentConfig;
}

function checkEach(what: string, record: object, check: Check): void {
  checkFields(what, record, Object.fromEntries(Object.keys(record).map((name) => [name, check])));
}

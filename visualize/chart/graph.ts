import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from 'xstate';
import { type ChartId, charts } from '../../src/inspection/index.ts';
import { actionName, guardName } from './names.ts';
import { readSavedGraph } from './saved-graph.ts';
import { transitionKey } from './transition-key.ts';

/** A machine as plain JSON. */
export interface ChartGraph {
  id: string;
  /** In document order, the root first. */
  states: ChartState[];
  transitions: ChartTransition[];
}

/** One state node. Other states are named by their ids. */
export interface ChartState {
  id: string;
  key: string;
  type: 'atomic' | 'compound' | 'parallel' | 'final' | 'history';
  parent?: string;
  initial?: string;
  history?: 'shallow' | 'deep';
  description?: string;
  tags?: string[];
  entry: string[];
  exit: string[];
  invokes: string[];
  /** From the state's `meta.spawns`, since an action cannot be asked what it spawns. */
  spawns: string[];
}

/** One transition. Without `targets` it runs its actions and stays where it is. */
export interface ChartTransition {
  /** Unique in the chart. The SVG's `data-transition` attributes hold these. */
  key: string;
  source: string;
  targets: string[];
  /** The event's type. Absent for `always`, and for the default of a history state. */
  event?: string;
  /** The event in short, such as `after 500 ms` or `done: llmCall`. */
  trigger?: string;
  guard?: string;
  /** Its place, from 1, when several transitions of its source compete for one event. The first that can, wins. */
  order?: number;
  actions: string[];
}

/** Any XState 5 machine, the id of one of the loop's, or a graph that was saved from either. */
export type ChartSource = AnyStateMachine | ChartId | ChartGraph;

/** Reads a chart into plain JSON. A graph is checked, and comes back as it was. */
export function toGraph(chart: ChartSource): ChartGraph {
  if (isGraph(chart)) return readSavedGraph(chart);
  const machine = machineOf(chart);
  const nodes = descend(machine.root);
  const graph = { id: machine.id, states: nodes.map(readState), transitions: nodes.flatMap(readTransitions) };
  // Drops the absent fields.
  return JSON.parse(JSON.stringify(graph));
}

function machineOf(chart: AnyStateMachine | ChartId): AnyStateMachine {
  if (typeof chart !== 'string') {
    if (chart?.root) return chart;
    throw new TypeError("A chart is drawn from an XState 5 machine or a chart's id. For an actor, pass `actor.logic`.");
  }
  if (Object.hasOwn(charts, chart)) return charts[chart];
  throw new Error(`There is no chart ${JSON.stringify(chart)}. Choose one of: ${Object.keys(charts).join(', ')}.`);
}

function isGraph(chart: ChartSource): chart is ChartGraph {
  return typeof chart === 'object' && chart !== null && 'transitions' in chart;
}

function descend(node: AnyStateNode): AnyStateNode[] {
  return [node, ...Object.values(node.states).flatMap(descend)];
}

function readState(node: AnyStateNode): ChartState {
  const spawns: unknown = node.meta?.spawns;
  return {
    id: node.id,
    key: node.key,
    type: node.type,
    parent: node.parent?.id,
    initial: node.type === 'compound' ? node.initial.target[0]?.id : undefined,
    history: node.type === 'history' ? node.history || 'shallow' : undefined,
    description: node.description,
    tags: node.tags.length > 0 ? node.tags : undefined,
    entry: ownActions(node.config.entry),
    exit: ownActions(node.config.exit),
    invokes: node.invoke.map((invoke) => actorName(node, invoke)),
    spawns: Array.isArray(spawns) ? spawns.map(String) : [],
  };
}

/** Read from the config, because XState adds the timers of `after` to the node's own lists. */
function ownActions(actions: unknown): string[] {
  return [actions ?? []].flat().map(actionName);
}

function actorName(node: AnyStateNode, { id, src }: AnyStateNode['invoke'][number]): string {
  if (typeof src === 'string' && !src.startsWith('xstate.invoke.')) return src;
  return id.endsWith(`.${node.id}`) ? 'inline' : id;
}

function readTransitions(node: AnyStateNode): ChartTransition[] {
  if (node.type === 'history') return historyDefault(node);
  return [node.always ?? [], ...node.transitions.values()].flatMap((rivals) =>
    rivals.map((transition, index) => ({
      key: transitionKey(transition),
      source: node.id,
      targets: transition.target?.map(({ id }) => id) ?? [],
      event: transition.eventType || undefined,
      trigger: triggerOf(transition),
      guard: transition.guard ? guardName(transition.guard) : undefined,
      order: rivals.length > 1 ? index + 1 : undefined,
      actions: transition.actions.map(actionName),
    })),
  );
}

function historyDefault(node: AnyStateNode): ChartTransition[] {
  const { target } = node.config;
  if (typeof target !== 'string' || !node.parent) return [];
  const { id } = target.startsWith('#')
    ? node.machine.getStateNodeById(target)
    : (node.parent.states[target] ?? node.machine.getStateNodeById(`${node.parent.id}.${target}`));
  const key = transitionKey({ source: node, eventType: '' } as AnyTransitionDefinition);
  return [{ key, source: node.id, targets: [id], trigger: 'default', actions: [] }];
}

function triggerOf(transition: AnyTransitionDefinition): string | undefined {
  const { source, eventType } = transition;
  if ('delay' in transition) return `after ${transition.delay}${typeof transition.delay === 'number' ? ' ms' : ''}`;
  if (eventType === `xstate.done.state.${source.id}`) return 'done';
  const [, outcome, actorId] = /^xstate\.(done|error|snapshot)\.(?:actor\.)?(.+)$/.exec(eventType) ?? [];
  if (!outcome) return eventType || undefined;
  const invoke = source.invoke.find(({ id }) => id === actorId);
  return `${outcome}: ${invoke ? actorName(source, invoke) : actorId}`;
}

import type { ChartTransition } from './graph.ts';
import type { ChartView, ViewState, ViewTransition } from './view.ts';

/** Every transition from one state to another, drawn as one arrow. */
export interface Arrow {
  /** The source and its ancestors, the root first. */
  from: StateTree[];
  to: StateTree[];
  transitions: ViewTransition[];
}

/** A state with all that is drawn inside it. */
export interface StateTree {
  state: ViewState;
  /** The picture is an overview, which has room for descriptions and no use for the order of guards. */
  isOverview: boolean;
  children: StateTree[];
  /** Transitions that never leave the state. They are listed in it, where arrows would only be clutter. */
  inner: { transition: ChartTransition; targets: string[] }[];
}

/** Decides what a picture of the graph shows, whatever its format. */
export function treeOf(graph: ChartView, isOverview = false): { root: StateTree; arrows: Arrow[] } {
  const lineages = new Map<string | undefined, StateTree[]>();
  const lineage = (id: string | undefined): StateTree[] => lineages.get(id) ?? [];
  for (const state of graph.states) {
    const own: StateTree = { state, isOverview, children: [], inner: [] };
    lineage(state.parent).at(-1)?.children.push(own);
    lineages.set(state.id, [...lineage(state.parent), own]);
  }

  const arrows = new Map<string, Arrow>();
  for (const transition of graph.transitions) {
    const from = lineage(transition.source);
    const source = from.at(-1) as StateTree;
    const targets = transition.targets.map(lineage);
    const within = targets.filter((to) => to.includes(source));
    if (within.length > 0 || targets.length === 0) {
      const paths = within.map((to) => (to.length > from.length ? to.slice(from.length) : [source]));
      source.inner.push({ transition, targets: paths.map((path) => path.map(({ state }) => state.key).join('.')) });
    }
    for (const to of targets.filter((each) => !within.includes(each))) {
      const ends = JSON.stringify([transition.source, to.at(-1)?.state.id]);
      const arrow = arrows.get(ends) ?? { from, to, transitions: [] };
      arrow.transitions.push(transition);
      arrows.set(ends, arrow);
    }
  }
  return { root: lineage(graph.states[0]?.id)[0] as StateTree, arrows: [...arrows.values()] };
}

/** The id of the state that a lineage leads to. */
export function idOf(lineage: StateTree[]): string {
  return (lineage.at(-1) as StateTree).state.id;
}

/** A transition's guard as statecharts write it. The last of several for one event needs none. */
export function conditionOf({ guard, order }: ChartTransition): string | undefined {
  if (guard) return `[${guard}]`;
  return order && order > 1 ? 'else' : undefined;
}

/** A transition in one line of text. */
export function captionOf(transition: ChartTransition): string {
  const { order, trigger, actions } = transition;
  return [order && `${order}.`, trigger, conditionOf(transition), actions.length > 0 && `/ ${actions.join(', ')}`]
    .filter(Boolean)
    .join(' ');
}

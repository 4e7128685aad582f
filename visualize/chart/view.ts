import type { ChartGraph, ChartState, ChartTransition } from './graph.ts';

/** The part of a graph that a picture shows. A whole graph is a view too. */
export interface ChartView extends ChartGraph {
  states: ViewState[];
  transitions: ViewTransition[];
}

export interface ViewState extends ChartState {
  /** The keys of its children, if they are folded into it. */
  folded?: string[];
}

export interface ViewTransition extends ChartTransition {
  /** The key of the state that really has this transition, if the view leaves that state out. */
  via?: string;
}

/** Gives the ids of a state and of its ancestors, the root first. */
export function lineagesIn({ states }: ChartGraph): (id: string) => string[] {
  const lineages = new Map<string | undefined, string[]>();
  for (const { id, parent } of states) lineages.set(id, [...(lineages.get(parent) ?? []), id]);
  return (id) => lineages.get(id) ?? [];
}

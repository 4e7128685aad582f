import { fold } from './fold.ts';
import type { ChartGraph } from './graph.ts';
import { lineagesIn } from './view.ts';

/** With more transitions than this, their labels make a chart several screens wide. */
const MAX_LABELLED = 24;
const MAX_FOLDINGS = 24;

/** One picture of a chart in the inspector. */
export interface Folding {
  /** The innermost state that is open. Without one, the picture has every state and every label. */
  opens?: string;
  folded: string[];
  /** It has names and arrows only. The page labels the arrow that was taken. */
  isBare: boolean;
}

/** A picture for each compound state, with the others folded, and last the whole chart. A parallel state opens whole. */
export function foldingsOf(graph: ChartGraph): Folding[] {
  const lineageOf = lineagesIn(graph);
  const parents = new Set(graph.states.map(({ parent }) => parent));
  const parallel = new Set(graph.states.flatMap(({ id, type }) => (type === 'parallel' ? id : [])));
  const isInParallel = (id: string): boolean => lineageOf(id).some((each) => each !== id && parallel.has(each));
  const compound = graph.states.flatMap(({ id }) => (parents.has(id) && !isInParallel(id) ? id : []));
  const isBare = graph.transitions.length > MAX_LABELLED;
  const foldings = compound
    .slice(0, MAX_FOLDINGS)
    .map((opens) => ({ opens, folded: compound.filter((id) => !lineageOf(opens).includes(id)), isBare }));
  return [...foldings.filter(({ folded }) => isBare || folded.length > 0), { folded: [], isBare: false }];
}

/** The index of the picture that folds the most and still shows this state. */
export function foldingFor(graph: ChartGraph, foldings: Folding[], id: string): number {
  const lineage = lineagesIn(graph)(id);
  return foldings.findIndex(({ folded }) => !folded.some((each) => lineage.includes(each)));
}

export function foldedGraph(graph: ChartGraph, { folded, isBare }: Folding): ChartGraph {
  const view = fold(graph, new Set(folded));
  view.states = view.states.map((state) => (state.folded ? { ...state, key: `${state.key} +` } : state));
  if (!isBare) return view;
  const lineageOf = lineagesIn(view);
  return {
    ...view,
    states: view.states.map((state) => ({ ...state, tags: [], invokes: [], spawns: [] })),
    transitions: view.transitions.flatMap(({ key, source, targets }) => {
      const outside = targets.filter((target) => !lineageOf(target).includes(source));
      return outside.length > 0 ? { key, source, targets: outside, actions: [] } : [];
    }),
  };
}

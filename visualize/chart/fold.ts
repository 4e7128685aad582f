import { type ChartView, lineagesIn, type ViewState, type ViewTransition } from './view.ts';

/**
 * Makes one box of each of these states and all that is inside it. A transition that crosses the border now begins or
 * ends at the box, and keeps its key. One that stays inside is left out.
 */
export function fold(view: ChartView, ids: ReadonlySet<string>): ChartView {
  const lineageOf = lineagesIn(view);
  const boxOf = (id: string): string => lineageOf(id).find((each) => ids.has(each)) ?? id;
  const boxed = new Map(view.states.map(({ id }): [string, ViewState[]] => [boxOf(id), []]));
  for (const state of view.states) boxed.get(boxOf(state.id))?.push(state);

  function close(contents: ViewState[]): ViewState {
    const state = contents[0] as ViewState;
    if (contents.length === 1) return state;
    const all = (field: 'invokes' | 'spawns'): string[] => [...new Set(contents.flatMap((each) => each[field]))];
    const folded = contents.flatMap(({ key, parent }) => (parent === state.id ? key : []));
    return { ...state, initial: undefined, invokes: all('invokes'), spawns: all('spawns'), folded };
  }
  const states = [...boxed.values()].map(close);
  const boxes = new Set(states.flatMap(({ id, folded }) => (folded ? id : [])));

  const merged = new Map<string, ViewTransition>();
  for (const transition of view.transitions) {
    const source = boxOf(transition.source);
    const targets = [...new Set(transition.targets.map(boxOf))].filter((id) => id !== source || !boxes.has(id));
    if (boxes.has(source) && targets.length === 0) continue;
    // The order of guards is not shown once the state that has them is folded away.
    const order = source === transition.source ? transition.order : undefined;
    const look = JSON.stringify([source, targets, transition.trigger, transition.guard, order]);
    const twin = merged.get(look);
    const key = twin ? `${twin.key} ${transition.key}` : transition.key;
    merged.set(look, { ...transition, key, source, targets, order });
  }
  return { ...view, states, transitions: [...merged.values()] };
}

/** The ids of the states that lie so many levels below the root. */
export function statesAt(view: ChartView, depth: number): Set<string> {
  const lineageOf = lineagesIn(view);
  return new Set(view.states.map(({ id }) => id).filter((id) => lineageOf(id).length === depth + 1));
}

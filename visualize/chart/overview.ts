import { type ChartView, lineagesIn, type ViewState, type ViewTransition } from './view.ts';

/** A transition, and one of its targets. */
interface Hop {
  from: string;
  to: string;
  transition: ViewTransition;
}

/**
 * Keeps the states in which a machine spends its time, and the ways between them. A state that only decides where to go
 * next is left out, and its guards move to the arrows that ran through it.
 */
export function overview(view: ChartView): ChartView {
  const lineageOf = lineagesIn(view);
  const all = view.transitions.flatMap((transition) =>
    transition.targets.map((to) => ({ from: transition.source, to, transition })),
  );
  const decisions = decisionsIn(view, all);
  const isKept = (id: string): boolean => !decisions.has(id);
  const hopsFrom = new Map(view.states.map(({ id }) => [id, all.filter(({ from }) => from === id)]));
  const between = (from: string, to: string): Hop[] => hopsFrom.get(from)?.filter((hop) => hop.to === to) ?? [];
  const above = (id: string): string[] => lineageOf(id).slice(0, -1);

  const leadsOutOf = (id: string, decision: string): boolean =>
    hopsFrom.get(decision)?.some(({ to }) => !lineageOf(to).includes(id)) ?? false;

  /** A state around one of its ends has an arrow that says the same more broadly. */
  function isImplied({ from, to, transition: { trigger } }: Hop): boolean {
    const joinsAlike = (source: string, target: string): boolean =>
      between(source, target).some(({ transition }) => !trigger || transition.trigger === trigger);
    const entered = above(to).filter((id) => !lineageOf(from).includes(id));
    if (entered.some((id) => joinsAlike(from, id))) return true;
    return !isKept(to) && above(from).some((id) => joinsAlike(id, to) && leadsOutOf(id, to));
  }

  /** A direct arrow must not hide the decisions on another way to the same state, so the two kinds are followed apart. */
  function waysFrom(start: string): Map<string, Hop[]> {
    const first = hopsFrom.get(start)?.filter((hop) => !isImplied(hop)) ?? [];
    const ways = shortestWays(
      start,
      first.filter(({ to }) => !isKept(to)),
    );
    for (const [id, hops] of shortestWays(
      start,
      first.filter(({ to }) => isKept(to)),
    ))
      ways.set(id, [...(ways.get(id) ?? []), ...hops]);
    return ways;
  }

  /** The hops of the shortest ways that begin with one of `first`, to each state that is kept. */
  function shortestWays(start: string, first: Hop[]): Map<string, Hop[]> {
    const ways = new Map<string, Hop[]>([[start, []]]);
    for (let hops = first; hops.length > 0; ) {
      const fresh = hops.filter(({ to }) => !ways.has(to));
      for (const hop of fresh)
        ways.set(hop.to, [...new Set([...(ways.get(hop.to) ?? []), ...(ways.get(hop.from) ?? []), hop])]);
      const reached = [...new Set(fresh.map(({ to }) => to))];
      hops = reached.flatMap((id) => (isKept(id) ? [] : (hopsFrom.get(id) ?? [])));
    }
    return new Map([...ways].filter(([id]) => id !== start && isKept(id)));
  }

  function transitionsFrom({ id: source }: ViewState): ViewTransition[] {
    return [...waysFrom(source)].flatMap(([target, hops]) => {
      // A way to a state's own child is a row in its heading, which has no room for decisions.
      if (above(target).includes(source) && between(source, target).length === 0) return [];
      const telling = hops.filter(
        ({ from }) => isKept(from) || hops.some((hop) => hop.from === from && hop.transition.guard),
      );
      return telling.map(({ from, transition }) => ({
        ...transition,
        source,
        targets: [target],
        via: decisions.get(from),
      }));
    });
  }

  const kept = view.states.filter(({ id }) => isKept(id));
  function withInitial(state: ViewState): ViewState {
    if (!state.initial || isKept(state.initial)) return state;
    const ways = waysFrom(state.initial);
    return { ...state, initial: kept.find(({ id, parent }) => parent === state.id && ways.has(id))?.id };
  }
  return { ...view, states: kept.map(withInitial), transitions: kept.flatMap(transitionsFrom) };
}

/** The keys, by id, of the states that are left as soon as they are entered, and of those that only serve one of them. */
function decisionsIn({ states }: ChartView, hops: Hop[]): Map<string, string> {
  const leaves = states.filter(({ type, parent }) => type === 'atomic' && parent !== undefined);
  const passing = new Set(hops.flatMap(({ from, transition: { trigger, guard } }) => (trigger || guard ? [] : from)));
  const isPassing = (id: string): boolean => passing.has(id) && leaves.some((leaf) => leaf.id === id);
  function isDetour(id: string): boolean {
    const before = hops.flatMap(({ from, to }) => (to === id ? from : []));
    const after = hops.flatMap(({ from, to }) => (from === id ? to : []));
    const [neighbour, ...others] = new Set([...before, ...after]);
    const isRoundTrip = before.length > 0 && after.length > 0 && others.length === 0;
    return isRoundTrip && isPassing(neighbour as string) && !states.some(({ initial }) => initial === id);
  }
  return new Map(leaves.filter(({ id }) => isPassing(id) || isDetour(id)).map(({ id, key }) => [id, key]));
}

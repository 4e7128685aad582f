import type { Direction } from './elk.ts';
import type { Arrow, StateTree } from './state-tree.ts';

/** How the children of one state are arranged, before anything has a size. */
export interface ChildOrder {
  direction: Direction;
  /** The children, in the order in which they are read. */
  children: StateTree[];
  /** An arrow to a higher rank runs with the direction, and one to a lower rank against it. */
  ranks: Map<StateTree, number>;
  /** The child that the others return to. It is stretched beside them, so that every arrow is straight. */
  hub?: StateTree;
}

const SPOKES_OF_A_HUB = 3;

export function orderChildren(parent: StateTree, arrows: Arrow[], inherited: Direction): ChildOrder {
  const next = new Map(parent.children.map((child) => [child, new Set<StateTree>()]));
  for (const { from, to } of arrows) {
    const depth = from.indexOf(parent) + 1;
    const [source, target] = [from[depth], to[depth]];
    if (source && target && source !== target && next.has(target)) next.get(source)?.add(target);
  }
  const { children } = parent;
  const initial = children.find(({ state }) => state.id === parent.state.initial);

  const spokes = initial ? [...(next.get(initial) ?? [])] : [];
  const returning = spokes.filter((spoke) => initial && next.get(spoke)?.has(initial)).length;
  const isPair = children.length === 2 && returning === 1;
  if (isPair || returning >= SPOKES_OF_A_HUB) {
    const rank = (child: StateTree): number => (child === initial ? 0 : spokes.includes(child) ? 1 : 2);
    // Last come the spokes with a way out, and just before them the spokes that they lead to.
    const exits = children.filter((child) =>
      arrows.some(({ from, to }) => from.includes(child) && !to.includes(parent)),
    );
    const lateness = (child: StateTree): number =>
      exits.includes(child) ? 2 : exits.some((exit) => exit !== initial && next.get(exit)?.has(child)) ? 1 : 0;
    return {
      direction: 'RIGHT',
      children: children.toSorted((a, b) => rank(a) - rank(b) || lateness(a) - lateness(b)),
      hub: isPair ? undefined : initial,
      ranks: new Map(children.map((child) => [child, rank(child)])),
    };
  }

  // In a depth-first walk, only an arrow that closes a cycle points to a state that is finished later.
  // The walk follows the order in which the states were written, since that is how their author meant them to be read.
  const ranks = new Map<StateTree, number>();
  let unfinished = children.length;
  function visit(child: StateTree): void {
    if (ranks.has(child)) return;
    ranks.set(child, 0);
    for (const target of children) if (next.get(child)?.has(target)) visit(target);
    ranks.set(child, unfinished--);
  }
  for (const child of initial ? [initial, ...children] : children) visit(child);
  return { direction: inherited, children, ranks };
}

import type { ChildOrder } from './child-order.ts';
import { type LayoutEdge, type LayoutNode, type Port, SIDES, type Side } from './elk.ts';
import type { Arrow, StateTree } from './state-tree.ts';

/** The part of an arrow that runs inside one state: between two of its children, or between one and its border. */
export interface Segment {
  arrow: Arrow;
  source: End;
  target: End;
}

/** A side of a child, or without one a side of the state itself. */
export interface End {
  child?: StateTree;
  side: Side;
}

/** The segments inside a state, in the order of its children. `sides` says where arrows cross its border. */
export function segmentsIn(parent: StateTree, arrows: Arrow[], order: ChildOrder, sides: Map<Arrow, Side>): Segment[] {
  const [before, after] = SIDES[order.direction];
  const childIn = (lineage: StateTree[]): StateTree | undefined => lineage.find((_, i) => lineage[i - 1] === parent);
  const segments = arrows.flatMap((arrow): Segment[] => {
    const [source, target] = [childIn(arrow.from), childIn(arrow.to)];
    if (source === target) return [];
    const border = sides.get(arrow) ?? after;
    const rankOf = (child?: StateTree): number =>
      (child && order.ranks.get(child)) ?? (border === 'NORTH' || border === 'WEST' ? -Infinity : Infinity);
    const end = (child: StateTree | undefined, other: StateTree | undefined): End =>
      child ? { child, side: rankOf(other) > rankOf(child) ? after : before } : { side: border };
    return [{ arrow, source: end(source, target), target: end(target, source) }];
  });
  const place = ({ child }: End): number => (child ? order.children.indexOf(child) : order.children.length);
  const lastEnd = ({ source, target }: Segment): number => Math.max(place(source), place(target));
  return segments.sort((a, b) => lastEnd(a) - lastEnd(b) || place(a.source) - place(b.source));
}

/**
 * Joins two ports, through the label if there is one. Layers allow no edge between equal ranks, so such a segment turns round
 * in a node that stands before both states.
 */
export function edgesBetween(
  from: Port,
  to: Port,
  label: LayoutNode | undefined,
  { direction }: ChildOrder,
  weight: number,
): LayoutEdge[] {
  const [before, after] = SIDES[direction];
  const isBackward = from.node ? from.side === before : to.side === after;
  const turnsRound = from.node && to.node && from.side === to.side;
  const node = label ?? (turnsRound ? { width: 0, height: 0 } : undefined);
  if (!node) return [{ from, to, isBackward, weight }];
  const endsBackward = isBackward && !turnsRound;
  return [
    // Heavier, so that a label stays by its source.
    { from, to: { node, side: isBackward ? after : before }, isBackward, weight: 4 * weight, isShort: !turnsRound },
    { from: { node, side: endsBackward ? before : after }, to, isBackward: endsBackward, weight },
  ];
}

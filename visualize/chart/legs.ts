import { type Piece, type Pin, SIDES, type Side, type Wire } from './elk.ts';
import type { Arrow, Outline } from './outline.ts';
import type { Plan } from './plan.ts';

/** The part of an arrow that runs inside one state: between two of its children, or between one and its border. */
export interface Leg {
  arrow: Arrow;
  source: End;
  target: End;
}

/** A side of a child, or without one a side of the state itself. */
export interface End {
  child?: Outline;
  side: Side;
}

/** The legs inside a state, in the order of its children. `sides` says where arrows cross its border. */
export function legsIn(parent: Outline, arrows: Arrow[], plan: Plan, sides: Map<Arrow, Side>): Leg[] {
  const [before, after] = SIDES[plan.direction];
  const childIn = (lineage: Outline[]): Outline | undefined => lineage.find((_, i) => lineage[i - 1] === parent);
  const legs = arrows.flatMap((arrow): Leg[] => {
    const [source, target] = [childIn(arrow.from), childIn(arrow.to)];
    if (source === target) return [];
    const border = sides.get(arrow) ?? after;
    const rankOf = (child?: Outline): number =>
      (child && plan.ranks.get(child)) ?? (border === 'NORTH' || border === 'WEST' ? -Infinity : Infinity);
    const end = (child: Outline | undefined, other: Outline | undefined): End =>
      child ? { child, side: rankOf(other) > rankOf(child) ? after : before } : { side: border };
    return [{ arrow, source: end(source, target), target: end(target, source) }];
  });
  const place = ({ child }: End): number => (child ? plan.children.indexOf(child) : plan.children.length);
  const lastEnd = ({ source, target }: Leg): number => Math.max(place(source), place(target));
  return legs.sort((a, b) => lastEnd(a) - lastEnd(b) || place(a.source) - place(b.source));
}

/**
 * Joins two pins, through the label if there is one. Layers allow no wire between equal ranks, so such a leg turns round
 * in a piece that stands before both states.
 */
export function wire(from: Pin, to: Pin, label: Piece | undefined, { direction }: Plan, weight: number): Wire[] {
  const [before, after] = SIDES[direction];
  const isBackward = from.piece ? from.side === before : to.side === after;
  const turnsRound = from.piece && to.piece && from.side === to.side;
  const piece = label ?? (turnsRound ? { width: 0, height: 0 } : undefined);
  if (!piece) return [{ from, to, isBackward, weight }];
  const endsBackward = isBackward && !turnsRound;
  return [
    // Heavier, so that a label stays by its source.
    { from, to: { piece, side: isBackward ? after : before }, isBackward, weight: 4 * weight, isShort: !turnsRound },
    { from: { piece, side: endsBackward ? before : after }, to, isBackward: endsBackward, weight },
  ];
}

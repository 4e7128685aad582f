import { arrange, type Direction, type Piece, type Pin, SIDES, type Side, type Wire } from './elk.ts';
import { isOnPath, type MainPath } from './main-path.ts';
import type { Arrow, Outline } from './outline.ts';
import { plan } from './plan.ts';
import { type Box, type Point, type TextBlock, typesetLabel, typesetState } from './typeset.ts';

export type Label = Box & { text: TextBlock };

/** A state, whose contents are placed from its top left corner. */
export interface Figure extends Box {
  outline: Outline;
  text: TextBlock;
  children: Figure[];
  /** The part of each arrow that runs among the children, in the arrow's direction. */
  lines: Map<Arrow, Point[]>;
  labels: Map<Arrow, Label>;
  /** From the initial marker to the initial state. */
  start?: Point[];
  /** Where arrows meet the border, if that is settled. */
  gates: Map<Arrow, Point>;
}

export const STATE_PADDING: Point = { x: 12, y: 7 };
export const LABEL_PADDING: Point = { x: 6, y: 3 };
const WRAP_AT = 190;
const GATE_GAP = 18;

/**
 * Lays a chart out from the inside, with one run of ELK for each state that has children. A single run over the whole
 * hierarchy would allow only one direction, and a hub reads best across a chart that reads downwards.
 *
 * @param arrows The arrows that begin or end at or below this state.
 * @param sides The side at which each arrow from or to the outside meets this state's border.
 */
export async function layOut(
  outline: Outline,
  arrows: Arrow[],
  path: MainPath,
  sides: Map<Arrow, Side> = new Map(),
  inherited: Direction = 'DOWN',
): Promise<Figure> {
  if (outline.children.length === 0) return boxed(outline, typesetState(outline, WRAP_AT));

  const { direction, children, ranks, hub } = plan(outline, arrows, path, inherited);
  const [before, after] = SIDES[direction];
  const childIn = (lineage: Outline[]): Outline | undefined => lineage.find((_, i) => lineage[i - 1] === outline);
  const legs = arrows.flatMap((arrow) => {
    const [source, target] = [childIn(arrow.from), childIn(arrow.to)];
    if (source === target) return [];
    const border = sides.get(arrow) ?? after;
    const rankOf = (child?: Outline): number =>
      (child && ranks.get(child)) ?? (border === 'NORTH' || border === 'WEST' ? -Infinity : Infinity);
    const climb = rankOf(target) - rankOf(source);
    // Between equal ranks an arrow turns round in its label, which stands before both states.
    return { arrow, source, target, border, leaves: climb > 0 ? after : before, enters: climb < 0 ? after : before };
  });

  const figures = new Map<Outline | undefined, Figure & Piece>();
  for (const child of children) {
    const itsSides = new Map<Arrow, Side>();
    for (const { arrow, source, target, leaves, enters } of legs) {
      if (source === child || target === child) itsSides.set(arrow, source === child ? leaves : enters);
    }
    const itsArrows = arrows.filter(({ from, to }) => from.includes(child) || to.includes(child));
    figures.set(child, { ...(await layOut(child, itsArrows, path, itsSides, direction)), stretches: child === hub });
  }

  const routes = legs.map(({ arrow, source, target, border, leaves, enters }) => {
    const pin = (child: Outline | undefined, side: Side): Pin => {
      const piece = figures.get(child);
      return piece ? { piece, side, at: piece.gates.get(arrow) } : { side: border };
    };
    const [from, to, isMain] = [pin(source, leaves), pin(target, enters), isOnPath(path, arrow)];
    const text = source && arrow.to.includes(outline) ? typesetLabel(arrow.transitions) : undefined;
    const label = text && { ...padded(text, LABEL_PADDING), text };
    const joint = label ?? (leaves === enters ? { width: 0, height: 0 } : undefined);
    const facing = (side: Side): Pin => ({ piece: joint, side: side === before ? after : before });
    const wires: Wire[] = joint
      ? [
          { from, to: facing(leaves), isBackward: leaves === before, isMain },
          { from: facing(enters), to, isBackward: enters === after, isMain },
        ]
      : [{ from, to, isBackward: leaves === before, isMain }];
    return { arrow, label, joint, wires, border, isOutbound: !target, isInbound: !source };
  });

  const initial = figures.get(children.find(({ state }) => state.id === outline.state.initial));
  const marker: Piece = { width: 4, height: 4 };
  const start: Wire | undefined = initial && {
    from: { piece: marker, side: after },
    to: { piece: initial, side: before, at: initial.gates.size > 0 ? addGate(initial, before) : undefined },
    isBackward: false,
    isMain: true,
  };
  const placed = await arrange(
    direction,
    [...(start ? [marker] : []), ...figures.values(), ...routes.flatMap(({ joint }) => joint ?? [])],
    [...(start ? [start] : []), ...routes.flatMap(({ wires }) => wires)],
  );

  const crossings = routes.filter(({ isInbound, isOutbound }) => isInbound || isOutbound);
  const endOf = ({ wires, isInbound }: (typeof routes)[number]): Point =>
    wires.flatMap(placed.routeOf).at(isInbound ? 0 : -1) as Point;
  // An arrow through the top must pass beside the heading.
  const firstFromAbove = Math.min(...crossings.filter(({ border }) => border === 'NORTH').map((c) => endOf(c).x));
  const room = Math.min(firstFromAbove, placed.width) - 2 * STATE_PADDING.x;
  const figure = boxed(outline, typesetState(outline, Math.max(WRAP_AT, room)));
  const [dx, dy] = [Math.max(0, figure.width - firstFromAbove), figure.height];
  const moved = <P extends Point>(point: P): P => ({ ...point, x: point.x + dx, y: point.y + dy });

  figure.width = Math.max(figure.width, placed.width + dx);
  figure.height += placed.height;
  figure.children = [...figures.values()].map((child) => moved({ ...child, ...placed.boxOf(child) }));
  figure.start = start && placed.routeOf(start).map(moved);
  for (const { arrow, label, wires } of routes) {
    figure.lines.set(arrow, wires.flatMap(placed.routeOf).map(moved));
    if (label) figure.labels.set(arrow, moved({ ...label, ...placed.boxOf(label) }));
  }
  for (const crossing of crossings) {
    const gate = onSide(figure, crossing.border, moved(endOf(crossing)));
    figure.gates.set(crossing.arrow, gate);
    figure.lines.get(crossing.arrow)?.[crossing.isInbound ? 'unshift' : 'push'](gate);
  }
  // ELK takes fixed places for all the ports of a node or for none.
  for (const [arrow, side] of figure.gates.size > 0 ? sides : []) {
    if (!figure.gates.has(arrow)) figure.gates.set(arrow, addGate(figure, side));
  }
  return figure;
}

function padded({ width, height }: TextBlock, padding: Point): Piece {
  return { width: width + 2 * padding.x, height: height + 2 * padding.y };
}

function boxed(outline: Outline, text: TextBlock): Figure {
  const contents = { children: [], lines: new Map(), labels: new Map(), gates: new Map() };
  return { x: 0, y: 0, ...padded(text, STATE_PADDING), outline, text, ...contents };
}

function onSide({ width, height }: Figure, side: Side, { x, y }: Point): Point {
  return { NORTH: { x, y: 0 }, SOUTH: { x, y: height }, WEST: { x: 0, y }, EAST: { x: width, y } }[side];
}

/** The place on a side that is nearest to the state's name and clear of its other gates, or else the clearest. */
function addGate(figure: Figure, side: Side): Point {
  const length = side === 'NORTH' || side === 'SOUTH' ? figure.width : figure.height;
  const places = Array.from({ length: length - 2 * GATE_GAP + 1 }, (_, i) => {
    const place = onSide(figure, side, { x: GATE_GAP + i, y: GATE_GAP + i });
    const gaps = [...figure.gates.values()].map(({ x, y }) => Math.abs(x - place.x) + Math.abs(y - place.y));
    return { place, clearance: Math.min(GATE_GAP, ...gaps) };
  });
  return places.reduce((best, each) => (each.clearance > best.clearance ? each : best)).place;
}

import type { Direction, Side } from './elk.ts';
import type { Leg } from './legs.ts';
import type { Arrow, Outline } from './outline.ts';
import { type Box, type Point, type Size, type TextBlock, typesetLabel, typesetState } from './typeset.ts';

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
  start: Point[];
  /** Where arrows meet the border. Empty while they are free to meet it anywhere. */
  gates: Map<Arrow, Point>;
}

/** The inside of a state, placed but not yet given a heading and a border. */
export interface Contents extends Size, Pick<Figure, 'children' | 'start'> {
  legs: (Leg & { points: Point[]; label?: Label })[];
}

export const STATE_PADDING: Point = { x: 11, y: 7 };
export const LABEL_PADDING: Point = { x: 6, y: 2 };
const WRAP_AT = 190;
/** Labels stand side by side in a chart that reads downwards, so they are kept narrower there. */
const LABEL_WRAP_AT = { DOWN: 130, RIGHT: WRAP_AT };
const GATE_GAP = 17;

export function shift<P extends Point>(point: P, by: Point): P {
  return { ...point, x: point.x + by.x, y: point.y + by.y };
}

/** The width is even, because ELK aligns in whole pixels and half of one shows as a kink. */
function around(text: TextBlock, padding: Point): Label {
  return { x: 0, y: 0, width: 2 * Math.ceil(text.width / 2 + padding.x), height: text.height + 2 * padding.y, text };
}

export function labelled(arrow: Arrow, direction: Direction): Label | undefined {
  const text = typesetLabel(arrow, LABEL_WRAP_AT[direction]);
  return text && around(text, LABEL_PADDING);
}

/** A state as large as its text. */
export function boxed(outline: Outline, wrapAt = WRAP_AT): Figure {
  const empty = { children: [], lines: new Map(), labels: new Map(), start: [], gates: new Map() };
  return { ...around(typesetState(outline, wrapAt), STATE_PADDING), outline, ...empty };
}

/** Puts a heading above the contents, and leads arrows on to the border. */
export function frame(outline: Outline, sides: Map<Arrow, Side>, contents: Contents): Figure {
  const crossings = contents.legs.flatMap(({ arrow, source, target, points }) => {
    if (source.child && target.child) return [];
    const isInbound = !source.child;
    return { arrow, isInbound, side: (isInbound ? source : target).side, end: points.at(isInbound ? 0 : -1) as Point };
  });
  // An arrow through the top must pass beside the heading.
  const firstFromAbove = Math.min(...crossings.filter(({ side }) => side === 'NORTH').map(({ end }) => end.x));
  const figure = boxed(outline, Math.max(WRAP_AT, Math.min(firstFromAbove, contents.width) - 2 * STATE_PADDING.x));
  const origin = { x: Math.max(0, figure.width - firstFromAbove), y: figure.height - STATE_PADDING.y };
  const moved = <P extends Point>(point: P): P => shift(point, origin);

  figure.width = Math.max(figure.width, origin.x + contents.width);
  figure.height = origin.y + contents.height;
  figure.children = contents.children.map(moved);
  figure.start = contents.start.map(moved);
  for (const { arrow, points, label } of contents.legs) {
    figure.lines.set(arrow, points.map(moved));
    if (label) figure.labels.set(arrow, moved(label));
  }
  for (const { arrow, isInbound, side, end } of crossings) {
    const gate = onSide(figure, side, moved(end));
    figure.gates.set(arrow, gate);
    figure.lines.get(arrow)?.[isInbound ? 'unshift' : 'push'](gate);
  }
  for (const [arrow, side] of sides) {
    const gate = figure.gates.get(arrow) ?? reserveGate(figure, side);
    if (gate) figure.gates.set(arrow, gate);
  }
  return figure;
}

function onSide({ width, height }: Figure, side: Side, { x, y }: Point): Point {
  return { NORTH: { x, y: 0 }, SOUTH: { x, y: height }, WEST: { x: 0, y }, EAST: { x: width, y } }[side];
}

/**
 * A place for an arrow that ends at the state itself: clear of its other gates, and in line with its name, its initial state or its middle.
 * ELK takes fixed places for all the ports of a node or for none, so there is none while the state has no gates.
 */
export function reserveGate(figure: Figure, side: Side): Point | undefined {
  if (figure.gates.size === 0) return undefined;
  const isLevel = side === 'NORTH' || side === 'SOUTH';
  const { x, width } = figure.children.find((child) => child.outline.state.id === figure.outline.state.initial) ?? {
    ...figure,
    x: 0,
  };
  const length = isLevel ? figure.width : figure.height;
  const ideal = { NORTH: x + width / 2, SOUTH: length / 2, WEST: GATE_GAP, EAST: GATE_GAP }[side];
  const places = Array.from({ length: length - 2 * GATE_GAP + 1 }, (_, index) => {
    const along = GATE_GAP + index;
    const place = onSide(figure, side, { x: along, y: along });
    const gaps = [...figure.gates.values()].map(({ x, y }) => Math.abs(x - place.x) + Math.abs(y - place.y));
    return { place, score: Math.min(isLevel ? 3 * GATE_GAP : GATE_GAP, ...gaps) * length - Math.abs(along - ideal) };
  });
  return places.reduce((best, each) => (each.score > best.score ? each : best)).place;
}

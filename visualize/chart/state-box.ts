import type { Direction, Side } from './elk.ts';
import type { Segment } from './segments.ts';
import type { Arrow, StateTree } from './state-tree.ts';
import { type Box, type Point, type Size, type TextBlock, typesetLabel, typesetState } from './typeset.ts';

export type Label = Box & { text: TextBlock };

/** A state that has been laid out. Its contents are placed from its top left corner. */
export interface StateBox extends Box {
  tree: StateTree;
  text: TextBlock;
  children: StateBox[];
  /** The part of each arrow that runs among the children, in the arrow's direction. */
  lines: Map<Arrow, Point[]>;
  labels: Map<Arrow, Label>;
  /** From the initial marker to the initial state. */
  start: Point[];
  /** Where arrows meet the border. Empty while they are free to meet it anywhere. */
  ports: Map<Arrow, Point>;
}

/** The inside of a state, placed but not yet given a heading and a border. */
export interface Contents extends Size, Pick<StateBox, 'children' | 'start'> {
  segments: (Segment & { points: Point[]; label?: Label })[];
}

export const STATE_PADDING: Point = { x: 11, y: 7 };
export const LABEL_PADDING: Point = { x: 6, y: 2 };
const WRAP_AT = 190;
/** Labels stand side by side in a chart that reads downwards, so they are kept narrower there. */
const LABEL_WRAP_AT = { DOWN: 130, RIGHT: WRAP_AT };
const PORT_GAP = 17;

export function shift<P extends Point>(point: P, by: Point): P {
  return { ...point, x: point.x + by.x, y: point.y + by.y };
}

/** The width is even, because ELK aligns in whole pixels and half of one shows as a kink. */
function around(text: TextBlock, padding: Point): Label {
  return { x: 0, y: 0, width: 2 * Math.ceil(text.width / 2 + padding.x), height: text.height + 2 * padding.y, text };
}

export function labelOf(arrow: Arrow, direction: Direction): Label | undefined {
  const text = typesetLabel(arrow, LABEL_WRAP_AT[direction]);
  return text && around(text, LABEL_PADDING);
}

/** A state as large as its text. */
export function textBox(tree: StateTree, wrapAt = WRAP_AT): StateBox {
  const empty = { children: [], lines: new Map(), labels: new Map(), start: [], ports: new Map() };
  return { ...around(typesetState(tree, wrapAt), STATE_PADDING), tree, ...empty };
}

/** Puts a heading above the contents, and leads arrows on to the border. */
export function boxAround(tree: StateTree, sides: Map<Arrow, Side>, contents: Contents): StateBox {
  const crossings = contents.segments.flatMap(({ arrow, source, target, points }) => {
    if (source.child && target.child) return [];
    const isInbound = !source.child;
    return { arrow, isInbound, side: (isInbound ? source : target).side, end: points.at(isInbound ? 0 : -1) as Point };
  });
  // An arrow through the top must pass beside the heading.
  const firstFromAbove = Math.min(...crossings.filter(({ side }) => side === 'NORTH').map(({ end }) => end.x));
  const stateBox = textBox(tree, Math.max(WRAP_AT, Math.min(firstFromAbove, contents.width) - 2 * STATE_PADDING.x));
  const origin = { x: Math.max(0, stateBox.width - firstFromAbove), y: stateBox.height - STATE_PADDING.y };
  const moved = <P extends Point>(point: P): P => shift(point, origin);

  stateBox.width = Math.max(stateBox.width, origin.x + contents.width);
  stateBox.height = origin.y + contents.height;
  stateBox.children = contents.children.map(moved);
  stateBox.start = contents.start.map(moved);
  for (const { arrow, points, label } of contents.segments) {
    stateBox.lines.set(arrow, points.map(moved));
    if (label) stateBox.labels.set(arrow, moved(label));
  }
  for (const { arrow, isInbound, side, end } of crossings) {
    const port = onSide(stateBox, side, moved(end));
    stateBox.ports.set(arrow, port);
    stateBox.lines.get(arrow)?.[isInbound ? 'unshift' : 'push'](port);
  }
  for (const [arrow, side] of sides) {
    const port = stateBox.ports.get(arrow) ?? reservePort(stateBox, side);
    if (port) stateBox.ports.set(arrow, port);
  }
  return stateBox;
}

function onSide({ width, height }: StateBox, side: Side, { x, y }: Point): Point {
  return { NORTH: { x, y: 0 }, SOUTH: { x, y: height }, WEST: { x: 0, y }, EAST: { x: width, y } }[side];
}

/**
 * A place for an arrow that ends at the state itself: clear of its other ports, and in line with its name, its initial state or its middle.
 * ELK takes fixed places for all the ports of a node or for none, so there is none while the state has no ports.
 */
export function reservePort(stateBox: StateBox, side: Side): Point | undefined {
  if (stateBox.ports.size === 0) return undefined;
  const isLevel = side === 'NORTH' || side === 'SOUTH';
  const { x, width } = stateBox.children.find((child) => child.tree.state.id === stateBox.tree.state.initial) ?? {
    ...stateBox,
    x: 0,
  };
  const length = isLevel ? stateBox.width : stateBox.height;
  const ideal = { NORTH: x + width / 2, SOUTH: length / 2, WEST: PORT_GAP, EAST: PORT_GAP }[side];
  const places = Array.from({ length: length - 2 * PORT_GAP + 1 }, (_, index) => {
    const along = PORT_GAP + index;
    const place = onSide(stateBox, side, { x: along, y: along });
    const gaps = [...stateBox.ports.values()].map(({ x, y }) => Math.abs(x - place.x) + Math.abs(y - place.y));
    return { place, score: Math.min(isLevel ? 3 * PORT_GAP : PORT_GAP, ...gaps) * length - Math.abs(along - ideal) };
  });
  return places.reduce((best, each) => (each.score > best.score ? each : best)).place;
}

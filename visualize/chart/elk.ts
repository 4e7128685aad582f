import type { ELK, ElkExtendedEdge, ElkNode, ElkPort, LayoutOptions } from 'elkjs/lib/elk-api.js';
import { layersOf } from './layers.ts';
import type { Box, Point, Size } from './typeset.ts';

export type Direction = 'DOWN' | 'RIGHT';
export type Side = 'NORTH' | 'EAST' | 'SOUTH' | 'WEST';

/** The side that faces against a direction, and the side that faces along it. */
export const SIDES = { DOWN: ['NORTH', 'SOUTH'], RIGHT: ['WEST', 'EAST'] } as const;

/** Something to place. */
export interface Piece extends Size {
  /** It may grow across the direction, so that its wires need no bend. */
  stretches?: boolean;
  /** Its pins come in the order of the wires. */
  isOrdered?: boolean;
}

/** Where a wire ends: on a piece, or without one on the frame around them all. */
export interface Pin {
  piece?: Piece;
  side: Side;
  /** Given for all the pins of a piece, or for none. */
  at?: Point;
}

export interface Wire {
  from: Pin;
  to: Pin;
  /** It runs against the direction. */
  isBackward: boolean;
  /** How much it matters that it is straight. */
  weight: number;
  /** It leads from a state to its label, which stays in the next layer. */
  isShort?: boolean;
}

export interface Arrangement extends Size {
  boxOf(piece: Piece): Box;
  routeOf(wire: Wire): Point[];
  /** The pieces, and each straight stretch of a wire. */
  obstacles: Box[];
}

const OPTIONS: LayoutOptions = {
  'elk.algorithm': 'layered',
  'elk.padding': '[top=10,left=12,bottom=12,right=12]',
  'elk.portConstraints': 'FIXED_SIDE',
  'elk.separateConnectedComponents': 'false',
  'elk.spacing.nodeNode': '8',
  'elk.spacing.edgeNode': '12',
  'elk.spacing.edgeEdge': '12',
  'elk.spacing.portsSurrounding': '[top=12,left=12,bottom=12,right=12]',
  'elk.layered.spacing.nodeNodeBetweenLayers': '16',
  'elk.layered.spacing.edgeNodeBetweenLayers': '12',
  'elk.layered.spacing.edgeEdgeBetweenLayers': '8',
};

const BY_DIRECTION: Record<Direction, LayoutOptions> = {
  // ELK reads the layers off the places that the pieces are given.
  DOWN: { 'elk.layered.layering.strategy': 'INTERACTIVE', 'elk.spacing.portPort': '14' },
  // Pins are a label's height apart, so that arrows side by side need no bend.
  RIGHT: { 'elk.layered.layering.strategy': 'NETWORK_SIMPLEX', 'elk.spacing.portPort': '30' },
};
/** More than any piece is high. */
const LAYER_PITCH = 1e6;

/** Honours order and weights, and stretches pieces. That takes quadratic time, so it is only for few wires. */
const CAREFUL: LayoutOptions = {
  'elk.layered.considerModelOrder.strategy': 'NODES_AND_EDGES',
  'elk.layered.nodePlacement.strategy': 'NETWORK_SIMPLEX',
  'elk.layered.nodePlacement.favorStraightEdges': 'false',
};
const QUICK: LayoutOptions = { 'elk.layered.thoroughness': '1', 'elk.layered.nodePlacement.strategy': 'BRANDES_KOEPF' };
const FEW_WIRES = 100;

let engine: Promise<ELK> | undefined;

/** Places pieces in layers, and routes the wires between them at right angles. */
export async function arrange(direction: Direction, pieces: Piece[], wires: Wire[]): Promise<Arrangement> {
  // Loaded late, since it is large and nothing else needs it.
  engine ??= import('elkjs/lib/elk.bundled.js').then(({ default: Elk }) => new (Elk as unknown as new () => ELK)());

  const frame: ElkNode = {
    id: 'frame',
    ports: [],
    layoutOptions: {
      ...OPTIONS,
      'elk.direction': direction,
      ...BY_DIRECTION[direction],

      ...(wires.length <= FEW_WIRES ? CAREFUL : QUICK),
    },
  };
  const nodes = new Map(pieces.map((piece, index) => [piece, nodeFor(piece, `piece${index}`, direction)]));
  for (const [piece, layer] of layersOf(pieces, wires))
    Object.assign(nodes.get(piece) ?? {}, { y: layer * LAYER_PITCH });
  function portFor({ piece, side, at }: Pin, id: string): string[] {
    const node = (piece && nodes.get(piece)) ?? frame;
    const port: ElkPort = {
      id,
      width: 0,
      height: 0,
      ...at,
      layoutOptions: { 'elk.port.side': side, 'elk.port.index': `${node.ports?.length}` },
    };
    node.ports?.push(port);
    if (at) node.layoutOptions = { 'elk.portConstraints': 'FIXED_POS' };
    return [id];
  }
  const edges = new Map(
    wires.map((wire, index): [Wire, ElkExtendedEdge] => [
      wire,
      {
        id: `wire${index}`,
        sources: portFor(wire.isBackward ? wire.to : wire.from, `source${index}`),
        targets: portFor(wire.isBackward ? wire.from : wire.to, `target${index}`),
        layoutOptions: {
          'elk.layered.priority.straightness': `${wire.weight}`,
        },
      },
    ]),
  );
  Object.assign(frame, { children: [...nodes.values()], edges: [...edges.values()] });

  // ELK places ports only on a node that has a parent. It writes its results into the objects that it is given.
  await (await engine).layout({ id: 'root', children: [frame] });
  const boxOf = (piece: Piece): Box => boxIn(nodes.get(piece));
  function routeOf(wire: Wire): Point[] {
    const points = (edges.get(wire)?.sections ?? []).flatMap((s) => [
      s.startPoint,
      ...(s.bendPoints ?? []),
      s.endPoint,
    ]);
    return wire.isBackward ? points.toReversed() : points;
  }
  const stretches = wires
    .map(routeOf)
    .flatMap((route) => route.map((point, i) => spanning(point, route[i + 1] ?? point)));
  return { ...boxIn(frame), boxOf, routeOf, obstacles: [...pieces.map(boxOf), ...stretches] };
}

function spanning(a: Point, b: Point): Box {
  return { x: Math.min(a.x, b.x), y: Math.min(a.y, b.y), width: Math.abs(a.x - b.x), height: Math.abs(a.y - b.y) };
}

function nodeFor({ width, height, stretches, isOrdered }: Piece, id: string, direction: Direction): ElkNode {
  const layoutOptions = {
    'elk.alignment': direction === 'RIGHT' ? 'LEFT' : 'CENTER',
    'elk.portConstraints': isOrdered ? 'FIXED_ORDER' : 'FIXED_SIDE',
    'elk.portAlignment.default': 'CENTER',
    'elk.nodeSize.constraints': 'PORTS MINIMUM_SIZE',
    'elk.nodeSize.minimum': `(${width},${height})`,
    'elk.layered.nodePlacement.networkSimplex.nodeFlexibility': stretches ? 'NODE_SIZE' : 'NONE',
  };
  return { id, width, height, ports: [], layoutOptions };
}

function boxIn({ x = 0, y = 0, width = 0, height = 0 }: Partial<Box> = {}): Box {
  return { x, y, width, height };
}

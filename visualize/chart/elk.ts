import type { ELK, ElkExtendedEdge, ElkNode, ElkPort, LayoutOptions } from 'elkjs/lib/elk-api.js';
import type { Box, Point, Size } from './typeset.ts';

export type Direction = 'DOWN' | 'RIGHT';
export type Side = 'NORTH' | 'EAST' | 'SOUTH' | 'WEST';

/** The side that faces against a direction, and the side that faces along it. */
export const SIDES = { DOWN: ['NORTH', 'SOUTH'], RIGHT: ['WEST', 'EAST'] } as const;

/** Something to place. */
export interface Piece extends Size {
  stretches?: boolean;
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
  isMain: boolean;
}

export interface Arrangement extends Size {
  boxOf(piece: Piece): Box;
  routeOf(wire: Wire): Point[];
}

const OPTIONS: LayoutOptions = {
  'elk.algorithm': 'layered',
  'elk.padding': '[top=6,left=14,bottom=14,right=14]',
  'elk.portConstraints': 'FIXED_SIDE',
  'elk.separateConnectedComponents': 'false',
  'elk.spacing.nodeNode': '10',
  'elk.spacing.edgeNode': '12',
  'elk.spacing.edgeEdge': '12',
  'elk.spacing.portPort': '14',
  'elk.layered.spacing.nodeNodeBetweenLayers': '18',
  'elk.layered.spacing.edgeNodeBetweenLayers': '14',
  'elk.layered.spacing.edgeEdgeBetweenLayers': '8',
  'elk.layered.nodePlacement.strategy': 'NETWORK_SIMPLEX',
  'elk.layered.considerModelOrder.strategy': 'NODES_AND_EDGES',
};

let engine: Promise<ELK> | undefined;

/** Places pieces in layers, and routes the wires between them at right angles. */
export async function arrange(direction: Direction, pieces: Piece[], wires: Wire[]): Promise<Arrangement> {
  // Loaded late, since it is large and nothing else needs it.
  engine ??= import('elkjs/lib/elk.bundled.js').then(({ default: Elk }) => new (Elk as unknown as new () => ELK)());

  const frame: ElkNode = { id: 'frame', ports: [], layoutOptions: { ...OPTIONS, 'elk.direction': direction } };
  const nodes = new Map(pieces.map((piece, index) => [piece, nodeFor(piece, `piece${index}`)]));
  function portFor({ piece, side, at }: Pin, id: string): string[] {
    const node = (piece && nodes.get(piece)) ?? frame;
    const port: ElkPort = { id, width: 0, height: 0, ...at, layoutOptions: { 'elk.port.side': side } };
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
        layoutOptions: { 'elk.layered.priority.straightness': wire.isMain ? '10' : '1' },
      },
    ]),
  );
  Object.assign(frame, { children: [...nodes.values()], edges: [...edges.values()] });

  // ELK places ports only on a node that has a parent. It writes its results into the objects that it is given.
  await (await engine).layout({ id: 'root', children: [frame] });
  return {
    ...boxIn(frame),
    boxOf: (piece) => boxIn(nodes.get(piece)),
    routeOf(wire) {
      const points = (edges.get(wire)?.sections ?? []).flatMap((s) => [
        s.startPoint,
        ...(s.bendPoints ?? []),
        s.endPoint,
      ]);
      return wire.isBackward ? points.toReversed() : points;
    },
  };
}

function nodeFor({ width, height, stretches }: Piece, id: string): ElkNode {
  const layoutOptions = {
    'elk.portConstraints': 'FIXED_SIDE',
    'elk.portAlignment.default': 'CENTER',
    'elk.nodeSize.constraints': 'PORTS MINIMUM_SIZE',
    'elk.nodeSize.minimum': `(${width},${height})`,
    'elk.layered.nodePlacement.networkSimplex.nodeFlexibility': stretches ? 'NODE_SIZE' : 'PORT_POSITION',
  };
  return { id, width, height, ports: [], layoutOptions };
}

function boxIn({ x = 0, y = 0, width = 0, height = 0 }: Partial<Box> = {}): Box {
  return { x, y, width, height };
}

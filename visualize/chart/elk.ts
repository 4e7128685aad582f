import type { ELK, ElkExtendedEdge, ElkNode, ElkPort, LayoutOptions } from 'elkjs/lib/elk-api.js';
import { layersOf } from './layers.ts';
import type { Box, Point, Size } from './typeset.ts';

export type Direction = 'DOWN' | 'RIGHT';
export type Side = 'NORTH' | 'EAST' | 'SOUTH' | 'WEST';

/** The side that faces against a direction, and the side that faces along it. */
export const SIDES = { DOWN: ['NORTH', 'SOUTH'], RIGHT: ['WEST', 'EAST'] } as const;

/** A box for ELK to place: a state, a label or a marker. */
export interface LayoutNode extends Size {
  /** It may grow across the direction, so that its edges need no bend. */
  stretches?: boolean;
  /** Its ports come in the order of the edges. */
  isOrdered?: boolean;
}

/** Where an edge ends: on a node, or without one on the frame around them all. */
export interface Port {
  node?: LayoutNode;
  side: Side;
  /** Given for all the ports of a node, or for none. */
  at?: Point;
}

export interface LayoutEdge {
  from: Port;
  to: Port;
  /** It runs against the direction. */
  isBackward: boolean;
  /** How much it matters that it is straight. */
  weight: number;
  /** It leads from a state to its label, which stays in the next layer. */
  isShort?: boolean;
}

export interface Arrangement extends Size {
  boxOf(node: LayoutNode): Box;
  routeOf(edge: LayoutEdge): Point[];
  /** The nodes, and each straight stretch of an edge. */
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
  // ELK reads the layers off the places that the nodes are given.
  DOWN: { 'elk.layered.layering.strategy': 'INTERACTIVE', 'elk.spacing.portPort': '14' },
  // Ports are a label's height apart, so that arrows side by side need no bend.
  RIGHT: { 'elk.layered.layering.strategy': 'NETWORK_SIMPLEX', 'elk.spacing.portPort': '30' },
};
/** More than any node is high. */
const LAYER_PITCH = 1e6;

/** Honours order and weights, and stretches nodes. That takes quadratic time, so it is only for few edges. */
const CAREFUL: LayoutOptions = {
  'elk.layered.considerModelOrder.strategy': 'NODES_AND_EDGES',
  'elk.layered.nodePlacement.strategy': 'NETWORK_SIMPLEX',
  'elk.layered.nodePlacement.favorStraightEdges': 'false',
};
const QUICK: LayoutOptions = { 'elk.layered.thoroughness': '1', 'elk.layered.nodePlacement.strategy': 'BRANDES_KOEPF' };
const FEW_EDGES = 100;

let engine: Promise<ELK> | undefined;

/** Places nodes in layers, and routes the edges between them at right angles. */
export async function arrange(direction: Direction, nodes: LayoutNode[], edges: LayoutEdge[]): Promise<Arrangement> {
  // Loaded late, since it is large and nothing else needs it.
  engine ??= import('elkjs/lib/elk.bundled.js').then(({ default: Elk }) => new (Elk as unknown as new () => ELK)());

  const frame: ElkNode = {
    id: 'frame',
    ports: [],
    layoutOptions: {
      ...OPTIONS,
      'elk.direction': direction,
      ...BY_DIRECTION[direction],

      ...(edges.length <= FEW_EDGES ? CAREFUL : QUICK),
    },
  };
  const elkNodes = new Map(nodes.map((node, index) => [node, nodeFor(node, `node${index}`, direction)]));
  for (const [node, layer] of layersOf(nodes, edges))
    Object.assign(elkNodes.get(node) ?? {}, { y: layer * LAYER_PITCH });
  function portFor({ node, side, at }: Port, id: string): string[] {
    const elkNode = (node && elkNodes.get(node)) ?? frame;
    const elkPort: ElkPort = {
      id,
      width: 0,
      height: 0,
      ...at,
      layoutOptions: { 'elk.port.side': side, 'elk.port.index': `${elkNode.ports?.length}` },
    };
    elkNode.ports?.push(elkPort);
    if (at) elkNode.layoutOptions = { 'elk.portConstraints': 'FIXED_POS' };
    return [id];
  }
  const elkEdges = new Map(
    edges.map((edge, index): [LayoutEdge, ElkExtendedEdge] => [
      edge,
      {
        id: `edge${index}`,
        sources: portFor(edge.isBackward ? edge.to : edge.from, `source${index}`),
        targets: portFor(edge.isBackward ? edge.from : edge.to, `target${index}`),
        layoutOptions: {
          'elk.layered.priority.straightness': `${edge.weight}`,
        },
      },
    ]),
  );
  Object.assign(frame, { children: [...elkNodes.values()], edges: [...elkEdges.values()] });

  // ELK places ports only on a node that has a parent. It writes its results into the objects that it is given.
  await (await engine).layout({ id: 'root', children: [frame] });
  const boxOf = (node: LayoutNode): Box => boxIn(elkNodes.get(node));
  function routeOf(edge: LayoutEdge): Point[] {
    const points = (elkEdges.get(edge)?.sections ?? []).flatMap((s) => [
      s.startPoint,
      ...(s.bendPoints ?? []),
      s.endPoint,
    ]);
    return edge.isBackward ? points.toReversed() : points;
  }
  const stretches = edges
    .map(routeOf)
    .flatMap((route) => route.map((point, i) => spanning(point, route[i + 1] ?? point)));
  return { ...boxIn(frame), boxOf, routeOf, obstacles: [...nodes.map(boxOf), ...stretches] };
}

function spanning(a: Point, b: Point): Box {
  return { x: Math.min(a.x, b.x), y: Math.min(a.y, b.y), width: Math.abs(a.x - b.x), height: Math.abs(a.y - b.y) };
}

function nodeFor({ width, height, stretches, isOrdered }: LayoutNode, id: string, direction: Direction): ElkNode {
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

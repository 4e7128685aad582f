import { orderChildren } from './child-order.ts';
import { type Arrangement, arrange, type Direction, type LayoutNode, type Port, SIDES, type Side } from './elk.ts';
import { type End, edgesBetween, type Segment, segmentsIn } from './segments.ts';
import { boxAround, labelOf, reservePort, type StateBox, textBox } from './state-box.ts';
import type { Arrow, StateTree } from './state-tree.ts';
import type { Box, Point } from './typeset.ts';

const MAIN_WEIGHT = 4;

/**
 * Lays a chart out from the inside, with a run of ELK for each state that has children. A single run over the whole
 * hierarchy would allow only one direction, and a hub reads best across a chart that reads downwards.
 *
 * @param arrows The arrows that begin or end at or below this state.
 * @param sides The side at which each arrow from or to the outside meets this state's border.
 */
export async function layOut(
  tree: StateTree,
  arrows: Arrow[],
  sides: Map<Arrow, Side> = new Map(),
  inherited: Direction = 'DOWN',
): Promise<StateBox> {
  if (tree.children.length === 0) return textBox(tree);
  const order = orderChildren(tree, arrows, inherited);
  const { direction, children, hub } = order;
  const [before, after] = SIDES[direction];
  const segments = segmentsIn(tree, arrows, order, sides);

  const stateBoxes = new Map<StateTree | undefined, StateBox & LayoutNode>();
  for (const child of children) {
    const itsSides = new Map(
      segments.flatMap(({ arrow, source, target }) =>
        [source, target].filter((end) => end.child === child).map(({ side }) => [arrow, side] as const),
      ),
    );
    const itsArrows = arrows.filter(({ from, to }) => from.includes(child) || to.includes(child));
    const stateBox = await layOut(child, itsArrows, itsSides, direction);
    const stretches = child.children.length === 0 && direction === 'RIGHT' && children.length > 2;
    stateBoxes.set(child, { ...stateBox, stretches, isOrdered: child === hub });
  }

  const routes = segments.map((segment) => {
    const { arrow, source, target } = segment;
    const port = ({ child, side }: End): Port => ({
      node: stateBoxes.get(child),
      side,
      at: stateBoxes.get(child)?.ports.get(arrow),
    });
    const label = source.child && arrow.to.includes(tree) ? labelOf(arrow, direction) : undefined;
    return {
      ...segment,
      label,
      edges: edgesBetween(port(source), port(target), label, order, isDefault(arrow) ? MAIN_WEIGHT : 1),
    };
  });
  const initial = stateBoxes.get(children.find(({ state }) => state.id === tree.state.initial));
  const marker: Port = { node: { width: 2, height: 2 }, side: after };
  const start = initial
    ? edgesBetween(
        marker,
        { node: initial, side: before, at: reservePort(initial, before) },
        undefined,
        order,
        MAIN_WEIGHT,
      )
    : [];

  function arrangeWithout(left: Segment[]): Promise<Arrangement> {
    const edges = [...start, ...routes.flatMap((route) => (left.includes(route) ? [] : route.edges))];
    const nodes = new Set([
      ...stateBoxes.values(),
      ...edges.flatMap(({ to, from }) => [from.node ?? [], to.node ?? []].flat()),
    ]);
    return arrange(direction, [...nodes], edges);
  }
  // ELK takes an arrow out through the bottom of a sideways layout by a detour. If nothing is below, it can just drop.
  const drops = routes.filter(
    ({ arrow, source, target }) =>
      direction === 'RIGHT' && !target.child && target.side === 'SOUTH' && source.child === arrow.from.at(-1),
  );
  const dropFrom = ({ source }: Segment, placed: Arrangement): Point => {
    const { x, y, width, height } = placed.boxOf(stateBoxes.get(source.child) as StateBox);
    return { x: x + Math.round(width / 2), y: y + height };
  };
  const withoutDrops = await arrangeWithout(drops);
  const canDrop =
    new Set(drops.map(({ source }) => source.child)).size === drops.length &&
    drops.every((drop) => !withoutDrops.obstacles.some((box) => isBelow(box, dropFrom(drop, withoutDrops))));
  const placed = canDrop ? withoutDrops : await arrangeWithout([]);

  return boxAround(tree, sides, {
    width: placed.width,
    height: placed.height,
    children: [...stateBoxes.values()].map((stateBox) => ({ ...stateBox, ...placed.boxOf(stateBox) })),
    start: start.flatMap(placed.routeOf),
    segments: routes.map((route) => ({
      ...route,
      points: canDrop && drops.includes(route) ? [dropFrom(route, placed)] : route.edges.flatMap(placed.routeOf),
      label: route.label && { ...route.label, ...placed.boxOf(route.label) },
    })),
  });
}

/** The way that is taken when no guard holds is most often the usual one, so it is kept straight. */
function isDefault({ transitions }: Arrow): boolean {
  return transitions.some(({ guard }) => !guard);
}

function isBelow(box: Box, { x, y }: Point): boolean {
  return box.x <= x && x <= box.x + box.width && box.y + box.height > y;
}

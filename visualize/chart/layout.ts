import { type Arrangement, arrange, type Direction, type Piece, type Pin, SIDES, type Side } from './elk.ts';
import { boxed, type Figure, frame, labelled, reserveGate } from './figure.ts';
import { type End, type Leg, legsIn, wire } from './legs.ts';
import type { Arrow, Outline } from './outline.ts';
import { plan } from './plan.ts';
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
  outline: Outline,
  arrows: Arrow[],
  sides: Map<Arrow, Side> = new Map(),
  inherited: Direction = 'DOWN',
): Promise<Figure> {
  if (outline.children.length === 0) return boxed(outline);
  const planned = plan(outline, arrows, inherited);
  const { direction, children, hub } = planned;
  const [before, after] = SIDES[direction];
  const legs = legsIn(outline, arrows, planned, sides);

  const figures = new Map<Outline | undefined, Figure & Piece>();
  for (const child of children) {
    const itsSides = new Map(
      legs.flatMap(({ arrow, source, target }) =>
        [source, target].filter((end) => end.child === child).map(({ side }) => [arrow, side] as const),
      ),
    );
    const itsArrows = arrows.filter(({ from, to }) => from.includes(child) || to.includes(child));
    const figure = await layOut(child, itsArrows, itsSides, direction);
    const stretches = child.children.length === 0 && direction === 'RIGHT' && children.length > 2;
    figures.set(child, { ...figure, stretches, isOrdered: child === hub });
  }

  const routes = legs.map((leg) => {
    const { arrow, source, target } = leg;
    const pin = ({ child, side }: End): Pin => ({
      piece: figures.get(child),
      side,
      at: figures.get(child)?.gates.get(arrow),
    });
    const label = source.child && arrow.to.includes(outline) ? labelled(arrow, direction) : undefined;
    return {
      ...leg,
      label,
      wires: wire(pin(source), pin(target), label, planned, isDefault(arrow) ? MAIN_WEIGHT : 1),
    };
  });
  const initial = figures.get(children.find(({ state }) => state.id === outline.state.initial));
  const marker: Pin = { piece: { width: 2, height: 2 }, side: after };
  const start = initial
    ? wire(marker, { piece: initial, side: before, at: reserveGate(initial, before) }, undefined, planned, MAIN_WEIGHT)
    : [];

  function arrangeWithout(left: Leg[]): Promise<Arrangement> {
    const wires = [...start, ...routes.flatMap((route) => (left.includes(route) ? [] : route.wires))];
    const pieces = new Set([
      ...figures.values(),
      ...wires.flatMap(({ to, from }) => [from.piece ?? [], to.piece ?? []].flat()),
    ]);
    return arrange(direction, [...pieces], wires);
  }
  // ELK takes an arrow out through the bottom of a sideways layout by a detour. If nothing is below, it can just drop.
  const drops = routes.filter(
    ({ arrow, source, target }) =>
      direction === 'RIGHT' && !target.child && target.side === 'SOUTH' && source.child === arrow.from.at(-1),
  );
  const dropFrom = ({ source }: Leg, placed: Arrangement): Point => {
    const { x, y, width, height } = placed.boxOf(figures.get(source.child) as Figure);
    return { x: x + Math.round(width / 2), y: y + height };
  };
  const hopeful = await arrangeWithout(drops);
  const canDrop =
    new Set(drops.map(({ source }) => source.child)).size === drops.length &&
    drops.every((drop) => !hopeful.obstacles.some((box) => isBelow(box, dropFrom(drop, hopeful))));
  const placed = canDrop ? hopeful : await arrangeWithout([]);

  return frame(outline, sides, {
    width: placed.width,
    height: placed.height,
    children: [...figures.values()].map((figure) => ({ ...figure, ...placed.boxOf(figure) })),
    start: start.flatMap(placed.routeOf),
    legs: routes.map((route) => ({
      ...route,
      points: canDrop && drops.includes(route) ? [dropFrom(route, placed)] : route.wires.flatMap(placed.routeOf),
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

import { decimal, element } from './markup.ts';
import type { Point } from './typeset.ts';

const CORNER = 7;
const TIP = { length: 7, halfWidth: 3.8 };

function distance(a: Point, b: Point): number {
  return Math.sqrt((b.x - a.x) ** 2 + (b.y - a.y) ** 2);
}

/** The point so far from `a` on the way to `b`, and so far to the side. */
function towards(a: Point, b: Point, length: number, aside = 0): string {
  const [dx, dy] = [(b.x - a.x) / distance(a, b), (b.y - a.y) / distance(a, b)];
  return `${decimal(a.x + dx * length - dy * aside)} ${decimal(a.y + dy * length + dx * aside)}`;
}

function corners(points: Point[]): Point[] {
  const distinct = points.filter((point, i) => i === 0 || distance(point, points[i - 1] as Point) > 0.01);
  return distinct.filter((point, i) => {
    const [a, b] = [distinct[i - 1], distinct[i + 1]];
    return !a || !b || distance(a, point) + distance(point, b) - distance(a, b) > 0.001;
  });
}

/** A line with round corners, and its tip. The tip is a shape and no marker, so it takes its colour from its edge. */
export function drawArrow(route: Point[]): string {
  const points = corners(route);
  const [first, second] = points as [Point, Point];
  const [last, previous] = points.toReversed() as [Point, Point];
  const bends = points.slice(1, -1).map((point, i) => {
    const [a, b] = [points[i] as Point, points[i + 2] as Point];
    const radius = Math.min(CORNER, distance(a, point) / 2, distance(point, b) / 2);
    return `L${towards(point, a, radius)}Q${towards(point, a, 0)} ${towards(point, b, radius)}`;
  });
  const back = (length: number, aside?: number): string => towards(last, previous, length, aside);
  return (
    element('path', { class: 'line', d: `M${towards(first, second, 0)}${bends.join('')}L${back(TIP.length - 1)}` }) +
    element('path', {
      class: 'tip',
      d: `M${back(0)}L${back(TIP.length, TIP.halfWidth)}L${back(TIP.length, -TIP.halfWidth)}Z`,
    })
  );
}

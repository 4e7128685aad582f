import type { Box, Point, Size } from '../../chart/typeset.ts';

/** Where the chart's corner lies in the viewport, and how large it is drawn. */
export type Camera = Point & { scale: number };

const MARGIN = 12;
const MAX_FITTED_SCALE = 1.15;
/** In pixels. The camera draws no text smaller than this unless the reader zooms out. */
const LEGIBLE = 11.2;

export function fitted(room: Size, chart: Size): Camera {
  const scale = Math.min(scaleFor(room.width, chart.width), scaleFor(room.height, chart.height));
  return { x: (room.width - chart.width * scale) / 2, y: (room.height - chart.height * scale) / 2, scale };
}

export function zoomed({ x, y, scale }: Camera, factor: number, around: Point): Camera {
  const next = Math.min(4, Math.max(0.1, scale * factor));
  const ratio = next / scale;
  return { x: around.x - (around.x - x) * ratio, y: around.y - (around.y - y) * ratio, scale: next };
}

/** The scale that shows the most of a chart whose smallest text has this size. */
export function legibleScale(fontSize: number): number {
  return LEGIBLE / fontSize;
}

/** Keeps the first of `places` that fits in view, at this scale, and moves only when it must. */
export function following(previous: Camera | undefined, scale: number, room: Size, chart: Size, places: Box[]): Camera {
  const focus =
    places.find(({ width, height }) => width * scale < room.width && height * scale < room.height) ?? places.at(-1);
  function place(axis: keyof Point, extent: keyof Size): number {
    const slack = room[extent] - chart[extent] * scale;
    if (slack >= 0) return slack / 2;
    const [start, length] = [(focus?.[axis] ?? 0) * scale, (focus?.[extent] ?? 0) * scale];
    const at = previous?.[axis] ?? Number.NaN;
    // A state as long as the view is seen well enough while it crosses the middle.
    const isAcross = length >= room[extent] && at + start < room[extent] / 2 && at + start + length > room[extent] / 2;
    const margin = Math.min(room[extent] / 8, (room[extent] - length) / 4);
    const isWithin = at + start >= margin && at + start + length <= room[extent] - margin;
    const wanted = isAcross || isWithin ? at : (room[extent] - length) / 2 - start;
    return Math.min(MARGIN, Math.max(slack - MARGIN, wanted));
  }
  return { x: place('x', 'width'), y: place('y', 'height'), scale };
}

function scaleFor(room: number, length: number): number {
  return Math.min(MAX_FITTED_SCALE, (room - 2 * MARGIN) / length);
}

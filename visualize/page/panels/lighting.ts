import type { Folding } from '../../chart/foldings.ts';
import type { ChartGraph } from '../../chart/graph.ts';
import { conditionOf } from '../../chart/state-tree.ts';
import { type Box, measure, NAME_SIZE } from '../../chart/typeset.ts';

const LABEL_HEIGHT = 22;
const TIP = 6;
const SAMPLES = 12;

/** What to light in one picture of a chart. States and transitions are indexes into the graph. */
export interface Lighting {
  graph: ChartGraph;
  folding: Folding;
  active: number[];
  taken: number[];
}

export interface Lit {
  /** The places to keep in view, the largest first. */
  focus: Box[];
  /** For a bare picture: the label of the arrow that was taken. */
  label?: Box & { text: string };
}

/** Sets the classes that light a chart. */
export function light(sheet: HTMLElement, { graph, folding, active, taken }: Lighting): Lit {
  const ids = active.map((index) => graph.states[index]?.id);
  const transitions = taken.flatMap((index) => graph.transitions[index] ?? []);
  const states = [...sheet.querySelectorAll<SVGGElement>('[data-state]')];
  for (const { classList, dataset } of states) {
    classList.toggle('is-active', ids.includes(dataset.state));
    classList.toggle('is-folded', folding.folded.includes(dataset.state ?? ''));
  }
  for (const { classList, dataset } of sheet.querySelectorAll<SVGGElement>('[data-transition]')) {
    const keys = dataset.transition?.split(' ');
    classList.toggle(
      'is-taken',
      transitions.some(({ key }) => keys?.includes(key)),
    );
  }
  const boxes = states.flatMap((state) => (state.classList.contains('is-active') ? state.getBBox() : [])).slice(-2);
  const [transition] = transitions;
  const arrow = sheet.querySelector<SVGPathElement>('.edge.is-taken .line');
  const text = folding.isBare && transition && (conditionOf(transition) ?? transition.trigger);
  const obstacles = states.flatMap((state) => (state.classList.contains('is-group') ? [] : state.getBBox()));
  const label = text && arrow ? { ...placeLabel(text, arrow, obstacles), text } : undefined;
  const innermost = boxes.at(-1);
  const near = innermost && arrow && around(innermost, label ?? arrow.getBBox());
  const group = boxes.length > 1 && folding.opens !== graph.states[0]?.id ? boxes.slice(0, 1) : [];
  return { label, focus: [...group.map((box) => around(box, near || box)), near || [], innermost ?? []].flat() };
}

/** On the arrow or beside it, near its end and so near the active state, without hiding a state or the arrow's tip. */
function placeLabel(text: string, arrow: SVGPathElement, obstacles: Box[]): Box {
  const [width, height] = [measure(text, NAME_SIZE) + 14, LABEL_HEIGHT];
  const tip = arrow.getPointAtLength(arrow.getTotalLength());
  const kept = [...obstacles, { x: tip.x - TIP, y: tip.y - TIP, width: 2 * TIP, height: 2 * TIP }];
  const places = Array.from({ length: SAMPLES + 1 }, (_, sample) => {
    const { x, y } = arrow.getPointAtLength((arrow.getTotalLength() * sample) / SAMPLES);
    return [-width / 2, 8, -width - 8].map((dx) => {
      const box = { x: Math.max(0, x + dx), y: y - height / 2, width, height };
      const hidden = kept.reduce((sum, obstacle) => sum + overlap(box, obstacle), 0);
      return { box, cost: hidden + Math.abs(sample - 0.8 * SAMPLES) };
    });
  });
  return places.flat().reduce((best, each) => (each.cost < best.cost ? each : best)).box;
}

function overlap(a: Box, b: Box): number {
  const both = around(a, b);
  return Math.max(0, a.width + b.width - both.width) * Math.max(0, a.height + b.height - both.height);
}

function around(a: Box, b: Box): Box {
  const [x, y] = [Math.min(a.x, b.x), Math.min(a.y, b.y)];
  return {
    x,
    y,
    width: Math.max(a.x + a.width, b.x + b.width) - x,
    height: Math.max(a.y + a.height, b.y + b.height) - y,
  };
}

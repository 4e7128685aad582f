import { element } from './markup.ts';
import { type StateBox, shift } from './state-box.ts';
import { type Box, measure, type Point } from './typeset.ts';

const ROW = 22;
const MARGIN = 24;
const MEANING_X = 76;

/** Explains the notation in the bottom right corner, if the chart leaves that empty. */
export function drawLegend(root: StateBox): string[] {
  const text = (role: string, words: string, { x, y }: Point): string =>
    element('text', { class: role, x, y: y + 4 }, words);
  const chip = (at: Point): string =>
    element('rect', { class: 'chip', x: at.x - 3.5, y: at.y - 8, width: measure('event') + 7, height: 16, rx: 4 }) +
    text('event', 'event', at);
  const entries = [
    { sample: (at: Point) => text('guard', '1 [guard]', at), meaning: 'the first that holds wins' },
    { sample: chip, meaning: 'handled inside its state' },
  ];

  const width = MEANING_X + Math.max(...entries.map(({ meaning }) => measure(meaning)));
  const corner = { x: root.width - MARGIN - width, y: root.height - MARGIN / 2 - entries.length * ROW };
  const reaches = ({ x, y, width = 0, height = 0 }: Point & Partial<Box>): boolean =>
    x + width > corner.x - MARGIN && y + height > corner.y - MARGIN;
  const taken = [...root.children, ...root.labels.values(), ...[...root.lines.values()].flat()];
  if (taken.length === 0 || taken.some(reaches)) return [];

  const rows = entries.map(({ sample, meaning }, index) => {
    const at = shift({ x: 0, y: (index + 0.5) * ROW }, corner);
    return sample(at) + text('hint', meaning, shift({ x: MEANING_X, y: 0 }, at));
  });
  return [element('g', { class: 'legend' }, ...rows)];
}

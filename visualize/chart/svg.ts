import { drawArrow } from './arrow.ts';
import { COVERAGE_STYLE, untakenIn } from './coverage.ts';
import { fold, statesAt } from './fold.ts';
import type { ChartGraph } from './graph.ts';
import { layOut } from './layout.ts';
import { drawLegend } from './legend.ts';
import { classes, decimal, element, escapeXml } from './markup.ts';
import { overview } from './overview.ts';
import { LABEL_PADDING, STATE_PADDING, type StateBox, shift } from './state-box.ts';
import { type Arrow, captionOf, type StateTree, treeOf } from './state-tree.ts';
import { STYLE } from './style.ts';
import type { SvgOptions } from './svg-options.ts';
import type { Box, Point, TextBlock } from './typeset.ts';
import type { ViewState } from './view.ts';

/** Layout holds the thread, and a larger picture is past reading. */
const MAX_PARTS = 300;

/** It needs no machine, so the inspector's drawing thread starts without loading the library. */
export async function drawGraph(graph: ChartGraph, options: SvgOptions = {}): Promise<string> {
  const { depth, overview: isOverview, highlight, coverage } = options;
  const view = depth ? fold(graph, statesAt(graph, depth)) : graph;
  const { root, arrows } = treeOf(isOverview && view.states.length <= MAX_PARTS ? overview(view) : view, isOverview);
  if (Math.max(view.states.length, arrows.length) > MAX_PARTS) {
    throw new RangeError(
      `The machine ${JSON.stringify(graph.id)} has ${view.states.length} states and ${arrows.length} arrows, and a picture holds ${MAX_PARTS} of each. Fold it with the option depth, or use toGraph or toMermaid, which have no limit.`,
    );
  }
  const marks: Marks = { main: new Set(highlight), untaken: coverage ? untakenIn(graph, coverage) : new Set() };
  const stateBox = await layOut(root, arrows);
  // Half a pixel in, so that thin lines are sharp.
  const stateBoxes = flatten(stateBox, { x: 0.5, y: 0.5 }, []);
  const placed = new Map(stateBoxes.map((each) => [each.tree, each]));
  const [width, height] = [Math.ceil(stateBox.width) + 1, Math.ceil(stateBox.height) + 1];

  const parts = [
    element('style', {}, coverage ? `${STYLE}\n${COVERAGE_STYLE}` : STYLE),
    ...stateBoxes.map((each) => drawState(each, marks)),
    ...stateBoxes.flatMap(drawStart),
    ...arrows.map((arrow) => drawEdge(arrow, placed, marks)),
    ...stateBoxes.flatMap((each) => drawLabels(each, marks)),
    ...(isOverview ? [] : drawLegend(stateBox)),
  ];
  const attributes = {
    xmlns: 'http://www.w3.org/2000/svg',
    class: 'turnchart',
    viewBox: `0 0 ${decimal(width)} ${decimal(height)}`,
    width,
    height,
    role: 'img',
    'aria-label': `The ${graph.id} statechart`,
  };
  return `${element('svg', attributes, `\n${parts.join('\n')}\n`)}\n`;
}

interface Marks {
  main: ReadonlySet<string | undefined>;
  untaken: ReadonlySet<string>;
}

/** An arrow, or a row of a folded state, may stand for several transitions. */
function isUntaken(keys: string, { untaken }: Marks): boolean {
  return keys.split(' ').every((key) => untaken.has(key));
}

function isMain({ from, to, transitions }: Arrow, { main }: Marks): boolean {
  return transitions.some(({ guard }) => main.has(guard)) || [from, to].every((end) => main.has(end.at(-1)?.state.key));
}

type Placed = StateBox & { ancestors: StateTree[] };

/** Groups do not nest, so that a class on a state lights that state alone. */
function flatten(stateBox: StateBox, origin: Point, ancestors: StateTree[]): Placed[] {
  const placed = { ...shift(stateBox, origin), ancestors };
  return [placed, ...stateBox.children.flatMap((child) => flatten(child, placed, [...ancestors, stateBox.tree]))];
}

function rectangle(name: string, { x, y, width, height }: Box, rx: number, inset: Point = { x: 0, y: 0 }): string {
  const size = { width: width - 2 * inset.x, height: height - 2 * inset.y };
  return element('rect', { class: name, x: x + inset.x, y: y + inset.y, ...size, rx });
}

function tooltip(lines: string[]): string {
  return lines.length > 0 ? element('title', {}, escapeXml(lines.join('\n'))) : '';
}

function describe({ id, description, tags = [], folded = [], entry, exit }: ViewState): string[] {
  const lists = Object.entries({ 'tags:': tags, 'inside:': folded, 'entry /': entry, 'exit /': exit });
  return [
    id,
    description ?? [],
    lists.flatMap(([head, names]) => (names.length > 0 ? `${head} ${names.join(', ')}` : [])),
  ].flat();
}

function drawState(stateBox: Placed, marks: Marks): string {
  const { state, children } = stateBox.tree;
  const isGroup = children.length > 0;
  const flags = {
    root: stateBox.ancestors.length === 0,
    group: isGroup,
    subgroup: isGroup && stateBox.ancestors.length % 2 === 0,
    region: stateBox.ancestors.at(-1)?.state.type === 'parallel',
    main: marks.main.has(state.key),
    untaken: marks.untaken.has(state.id),
  };
  const isRound = state.type === 'final' || state.type === 'history';
  const radius = isRound ? 17 : isGroup ? 12 : 8;
  const top = isGroup ? STATE_PADDING.y : (stateBox.height - stateBox.text.height) / 2;
  return element(
    'g',
    { class: classes('state', flags), 'data-state': state.id },
    tooltip(describe(state)),
    rectangle('box', stateBox, radius),
    state.type === 'final' ? rectangle('ring', stateBox, radius - 3, { x: 3, y: 3 }) : '',
    drawText(stateBox.text, shift({ x: STATE_PADDING.x, y: top }, stateBox), marks, true),
  );
}

function drawText({ phrases }: TextBlock, origin: Point, marks: Marks, hasChips = false): string {
  const drawn = phrases.map((phrase) => {
    const box = shift(phrase, origin);
    const { lines, transition } = phrase;
    const text = lines
      .map((words, index) => {
        const spans = words.map(({ role, text }) => element('tspan', { class: role }, escapeXml(text)));
        const middle = box.y + ((index + 0.5) * box.height) / lines.length;
        return element('text', { x: box.x, y: middle + 4 }, spans.join(' '));
      })
      .join('');
    if (!transition) return text;
    return element(
      'g',
      {
        class: classes('row', {
          chip: hasChips && transition.trigger,
          main: marks.main.has(transition.guard),
          untaken: isUntaken(transition.key, marks),
        }),
        'data-transition': transition.key,
      },
      tooltip([captionOf(transition) || 'always']),
      rectangle('mark', box, 4, { x: -3.5, y: 1 }),
      text,
    );
  });
  return drawn.join('');
}

function drawStart(stateBox: Placed): string[] {
  const route = stateBox.start.map((point) => shift(point, stateBox));
  if (!route[0]) return [];
  const dot = element('circle', { class: 'tip', cx: route[0].x, cy: route[0].y, r: 4.5 });
  return [element('g', { class: 'edge is-start' }, dot, drawArrow(route))];
}

function drawEdge(arrow: Arrow, placed: Map<StateTree, Placed>, marks: Marks): string {
  const upAndDown = [...arrow.from.toReversed(), ...arrow.to.filter((each) => !arrow.from.includes(each))];
  const route = upAndDown.flatMap((each) => {
    const stateBox = placed.get(each) as Placed;
    return stateBox.lines.get(arrow)?.map((point) => shift(point, stateBox)) ?? [];
  });
  const keys = arrow.transitions.map(({ key }) => key).join(' ');
  return element(
    'g',
    {
      class: classes('edge', { main: isMain(arrow, marks), untaken: isUntaken(keys, marks) }),
      'data-transition': keys,
    },
    drawArrow(route),
  );
}

function drawLabels(stateBox: Placed, marks: Marks): string[] {
  return [...stateBox.labels].map(([arrow, label]) => {
    const box = shift(label, stateBox);
    return element(
      'g',
      { class: classes('label', { main: isMain(arrow, marks) }) },
      rectangle('plate', box, 6),
      drawText(label.text, shift({ x: LABEL_PADDING.x, y: (box.height - label.text.height) / 2 }, box), marks),
    );
  });
}

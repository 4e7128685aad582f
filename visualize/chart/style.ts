import { FONT_SIZE, NAME_SIZE } from './typeset.ts';

/** Each colour in the light and in the dark. */
const COLOURS = {
  canvas: ['#ffffff', '#0d1117'],
  group: ['#f6f7fb', '#141a24'],
  subgroup: ['#fdfdff', '#10151d'],
  state: ['#ffffff', '#1b222d'],
  chip: ['#2a356b12', '#c4ceff17'],
  border: ['#d0d5e0', '#333c4b'],
  line: ['#98a1b3', '#667085'],
  text: ['#1b2130', '#e6eaf2'],
  hint: ['#636c7e', '#939db0'],
  guard: ['#444d60', '#b9c2d3'],
  actor: ['#0b7285', '#5ccfe0'],
  main: ['#5753e0', '#8f93ff'],
  'main-text': ['#3d38c0', '#bfc2ff'],
  'main-fill': ['#eeeeff', '#23264d'],
  active: ['#12894a', '#3fd583'],
  'active-fill': ['#d9f7e4', '#11402a'],
  taken: ['#c2570a', '#ffab40'],
  'taken-fill': ['#ffe9c7', '#55350b'],
};

function theme(index: 0 | 1): string {
  return Object.entries(COLOURS)
    .map(([name, values]) => `--chart-${name}:${values[index]}`)
    .join(';');
}

const RULES = [
  `text{fill:var(--chart-text);font:${FONT_SIZE}px ui-monospace,SFMono-Regular,Menlo,Consolas,"Liberation Mono",monospace;font-variant-ligatures:none;white-space:pre}`,
  `.name{font-size:${NAME_SIZE}px;font-weight:600}`,
  '.hint,.order,.aside{fill:var(--chart-hint)}',
  '.aside{font-style:italic}',
  '.guard{fill:var(--chart-guard)}',
  '.actor{fill:var(--chart-actor)}',
  '.box{fill:var(--chart-state);stroke:var(--chart-line)}',
  '.ring{fill:none;stroke:var(--chart-line)}',
  '.state.is-main>.box{fill:var(--chart-main-fill);stroke:var(--chart-main);stroke-width:1.5}',
  '.state.is-main>.ring{stroke:var(--chart-main)}',
  '.state.is-main .name{fill:var(--chart-main-text)}',
  '.state.is-group>.box{fill:var(--chart-group);stroke:var(--chart-border);stroke-width:1}',
  '.state.is-subgroup>.box{fill:var(--chart-subgroup)}',
  '.state.is-main.is-subgroup>.box{stroke:var(--chart-main);stroke-width:1.5}',
  '.state.is-region>.box{stroke:var(--chart-line);stroke-dasharray:5 4}',
  '.state.is-root>.box{fill:var(--chart-canvas)}',
  '.edge{color:var(--chart-line);stroke-width:1.1}',
  '.edge.is-main{color:var(--chart-main);stroke-width:2}',
  '.edge.is-start{color:var(--chart-text)}',
  '.line{fill:none;stroke:currentColor}',
  '.tip{fill:currentColor}',
  '.plate{fill:var(--chart-canvas);stroke:var(--chart-border)}',
  '.label.is-main>.plate{stroke:var(--chart-main)}',
  '.mark{fill:transparent}',
  '.chip,.row.is-chip>.mark{fill:var(--chart-chip)}',
  '.row.is-main>.mark{fill:var(--chart-main-fill)}',
  '.row.is-main .guard{fill:var(--chart-main-text);font-weight:700}',
  '.state.is-active:not(.is-root)>.box{stroke:var(--chart-active);stroke-width:2.5}',
  '.state.is-active:not(.is-group)>.box{fill:var(--chart-active-fill)}',
  '.state.is-active>.ring{stroke:var(--chart-active)}',
  '.state.is-active .name{fill:var(--chart-text)}',
  '.edge.is-taken{color:var(--chart-taken);stroke-width:3}',
  '.row.is-taken>.mark{fill:var(--chart-taken-fill);stroke:var(--chart-taken)}',
  '.row.is-taken tspan{fill:var(--chart-text)}',
];

/** Every rule is under `.turnchart`, because the style of an inline SVG applies to the whole page. */
export const STYLE = [
  `.turnchart{${theme(0)}}`,
  `@media (prefers-color-scheme:dark){.turnchart{${theme(1)}}}`,
  `[data-theme=light] .turnchart{${theme(0)}}`,
  `[data-theme=dark] .turnchart{${theme(1)}}`,
  ...RULES.map((rule) => rule.replace(/^[^{]+/, (selectors) => selectors.replace(/^|(?<=,)/g, '.turnchart '))),
].join('\n');

export { type ChartId, charts } from './charts.ts';
export type { Coverage } from './coverage.ts';
export { type ChartGraph, type ChartSource, type ChartState, type ChartTransition, toGraph } from './graph.ts';
export { toMermaid } from './mermaid.ts';
export { toSvg } from './svg.ts';
export type { SvgOptions } from './svg-options.ts';

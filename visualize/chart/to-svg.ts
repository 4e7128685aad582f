import { type ChartSource, toGraph } from './graph.ts';
import { drawGraph } from './svg.ts';
import { readSvgOptions, type SvgOptions } from './svg-options.ts';

/**
 * Draws a chart as a standalone SVG of up to 300 states and 300 arrows.
 *
 * A state's group has `data-state`, its id. An arrow and each row of text about a transition have `data-transition`,
 * a list of the `key`s in `toGraph`'s transitions. Add the class `is-active` to the one or `is-taken` to the other to light it. Colours
 * follow the reader's scheme, unless an ancestor has `data-theme="light"` or `"dark"`.
 */
export async function toSvg(chart: ChartSource, options: SvgOptions = {}): Promise<string> {
  const graph = toGraph(chart);
  return drawGraph(graph, readSvgOptions(options, graph));
}

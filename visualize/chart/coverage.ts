import type { ChartGraph } from './graph.ts';

/** What a check took, by the id of each machine: the ids of its states and the keys of its transitions, as in `toGraph`. */
export type Coverage = Record<string, { states: string[]; transitions: string[] }>;

/** Only a picture of coverage has these rules. */
export const COVERAGE_STYLE = [
  '.turnchart .state.is-untaken>.box{fill:#e5484d1f;stroke:#e5484d;stroke-dasharray:5 4}',
  '.turnchart .state.is-untaken>.ring{stroke:#e5484d}',
  '.turnchart .edge.is-untaken{color:#e5484d;stroke-dasharray:5 4}',
  '.turnchart .row.is-untaken>.mark{fill:#e5484d1f;stroke:#e5484d;stroke-dasharray:3 2}',
].join('\n');

/** The ids and keys of what a check did not take. A history state is never active, so it does not count. */
export function untakenIn({ id, states, transitions }: ChartGraph, coverage: Coverage): Set<string> {
  const own = Object.hasOwn(coverage, id) ? coverage[id] : undefined;
  if (!own) {
    throw new TypeError(
      `The coverage has nothing on the machine ${JSON.stringify(id)}. It is of: ${Object.keys(coverage).join(', ') || 'no machine'}.`,
    );
  }
  const taken = new Set([...own.states, ...own.transitions]);
  const counted = new Set(states.flatMap((state) => (state.type === 'history' ? [] : state.id)));
  const keys = transitions.flatMap(({ source, key }) => (counted.has(source) ? key : []));
  return new Set([...counted, ...keys].filter((part) => !taken.has(part)));
}

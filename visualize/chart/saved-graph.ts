import { z } from 'zod';
import type { ChartGraph } from './graph.ts';

const optional = z.string().optional();
const names = z.array(z.string());

export const graphSchema: z.ZodType<ChartGraph> = z.object({
  id: z.string(),
  states: z
    .array(
      z.object({
        id: z.string(),
        key: z.string(),
        type: z.enum(['atomic', 'compound', 'parallel', 'final', 'history']),
        parent: optional,
        initial: optional,
        history: z.enum(['shallow', 'deep']).optional(),
        description: optional,
        tags: names.optional(),
        entry: names,
        exit: names,
        invokes: names,
        spawns: names,
      }),
    )
    .min(1),
  transitions: z.array(
    z.object({
      key: z.string(),
      source: z.string(),
      targets: names,
      event: optional,
      trigger: optional,
      guard: optional,
      order: z.int().positive().optional(),
      actions: names,
    }),
  ),
});

/** Checks a graph that may have come from a file. */
export function readSavedGraph(saved: unknown): ChartGraph {
  const { data: graph, error } = graphSchema.safeParse(saved);
  if (!graph) throw damaged(z.prettifyError(error));
  const problem = referenceProblem(graph);
  if (problem) throw damaged(problem);
  return graph;
}

/** What is wrong with the ids by which a graph's states and transitions name each other, if anything. */
export function referenceProblem({ states, transitions }: ChartGraph): string | undefined {
  const ids = new Set<string | undefined>();
  for (const { id, parent } of states) {
    const isPlaced = ids.size === 0 ? parent === undefined : ids.has(parent);
    if (!isPlaced || ids.has(id)) return `State ${JSON.stringify(id)} must come once, after its parent.`;
    ids.add(id);
  }
  const unknown = transitions.flatMap(({ source, targets }) => [source, ...targets]).find((id) => !ids.has(id));
  return unknown === undefined ? undefined : `A transition names ${JSON.stringify(unknown)}, which is no state.`;
}

function damaged(cause: string): TypeError {
  return new TypeError(`The chart's graph is damaged. Make it again with toGraph.\n${cause}`);
}

import { z } from 'zod';
import type { Coverage } from './coverage.ts';
import type { ChartGraph } from './graph.ts';

/** What a picture shows. Without options, that is every state and transition. */
export interface SvgOptions {
  /** How many levels of states to draw. A state on the last level is one box, whatever is inside it. */
  depth?: number;
  /** Draws only the states in which the machine spends its time, with their descriptions, and the ways between them. */
  overview?: boolean;
  /** The keys of states and the names of guards to draw in colour. This moves nothing. */
  highlight?: readonly string[];
  /** From a report of `exploreMachine` or `checkAgent`. What no path took is drawn in dashed red. This moves nothing. */
  coverage?: Coverage;
}

const shape: z.ZodType<SvgOptions> = z.strictObject({
  depth: z.int().positive().optional(),
  overview: z.boolean().optional(),
  highlight: z.array(z.string()).optional(),
  coverage: z
    .record(z.string(), z.object({ states: z.array(z.string()), transitions: z.array(z.string()) }))
    .optional(),
});

export function readSvgOptions(given: unknown, { id, states, transitions }: ChartGraph): SvgOptions {
  const { data: options, error } = shape.safeParse(given);
  if (!options)
    throw new TypeError(`toSvg takes the options depth, overview, highlight and coverage.\n${z.prettifyError(error)}`);
  const names = new Set([...states.map(({ key }) => key), ...transitions.map(({ guard }) => guard)]);
  const unknown = options.highlight?.find((name) => !names.has(name));
  if (unknown === undefined) return options;
  throw new TypeError(
    `The machine ${JSON.stringify(id)} has no state or guard ${JSON.stringify(unknown)} to highlight. Use a name that toGraph lists.`,
  );
}

import type { Vertex } from './graph.ts';

/** The states that are followed at the first distance that is sampled. At each further one they are fewer. */
const FIRST_SHARE = 150;
const DECAY = 0.8;
/** However far the search has come, it follows a state for each of this many combinations of the machines' states. */
const MIN_CONTROL_STATES = 24;

/**
 * Of the states at one distance, those to go on from once there are too many for all. They are spread over the
 * control states, and always include the first, which is the one in which all has gone well.
 */
export function beamOf(level: readonly Vertex[], sampled: number): Set<Vertex> {
  const share = FIRST_SHARE * DECAY ** sampled;
  const groups = new Map<string, Vertex[]>();
  for (const vertex of level) {
    const { controlState } = vertex;
    groups.get(controlState)?.push(vertex) ?? groups.set(controlState, [vertex]);
  }
  const chosen = spread([...groups.values()], Math.max(share, MIN_CONTROL_STATES));
  return new Set(chosen.flatMap((group) => spread(group, Math.max(2, share / chosen.length))));
}

function spread<T>(items: T[], most: number): T[] {
  const length = Math.floor(most);
  if (items.length <= length) return items;
  return Array.from({ length }, (_, at) => items[Math.round((at * (items.length - 1)) / (length - 1))] as T);
}

import type { Arrow } from './outline.ts';

/** What to bring forward in a chart. A name that the machine lacks has no effect. */
export interface MainPath {
  /** A walk through the usual run, by the states' keys. */
  walk: string[];
  /** The guards that a newcomer should find first. */
  guards: string[];
}

const MAIN_PATHS = new Map<string, MainPath>([
  ['conversation', { walk: ['idle', 'exchanging', 'idle'], guards: [] }],
  [
    'exchange',
    {
      walk: [
        ...['opening', 'running', 'deciding', 'userTurn'],
        ...['deciding', 'assistantTurn', 'choosing', 'calling', 'choosing'],
        ...['deciding', 'toolTurn', 'executing'],
        ...['deciding', 'closing', 'answered'],
      ],
      guards: ['asksForTools', 'isFinalText', 'maxTurnsReached', 'isAborted'],
    },
  ],
  ['llmCall', { walk: ['requesting', 'streaming', 'completed'], guards: [] }],
  ['toolExecution', { walk: ['validating', 'queued', 'running', 'succeeded'], guards: [] }],
]);

export function mainPathOf(chartId: string): MainPath {
  return MAIN_PATHS.get(chartId) ?? { walk: [], guards: [] };
}

export function isOnPath({ walk }: MainPath, { from, to }: Arrow): boolean {
  return walk.some((key, index) => key === from.at(-1)?.state.key && walk[index + 1] === to.at(-1)?.state.key);
}

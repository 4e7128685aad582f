/** The ways in which a reply can end other than with an answer or with client tool calls alone. */
export const ODD_REPLIES = [
  'empty',
  'pause',
  'serverCall',
  'cut',
  'refusal',
  'overflow',
  'malformed',
  'unknown',
] as const;

/** The ways in which a request can fail. */
export const FAILURES = [
  'overloaded',
  'longWait',
  'rejected',
  'tooLong',
  'badBlock',
  'threadLost',
  'disconnect',
  'stall',
] as const;

/** How far the environment goes. Every combination within these is tried. */
export interface Bounds {
  /** The model may call tools in this many turns of an Exchange. 2 by default. */
  turns: number;
  /** The most calls in one reply. 2 by default. */
  calls: number;
  /** A path ends where it would open more Exchanges than this. 1 by default. */
  exchanges: number;
  /** The names that the model calls: the agent's tools by default. Any other name is an unknown tool. */
  tools: readonly string[] | undefined;
  /** The input of each tool's calls. A tool that has none here gets `{ turn }`, so that no call repeats an earlier one. */
  inputs: Readonly<Record<string, object>>;
  /** The values that an answer may parse to, for an agent with an `output` schema. */
  outputs: readonly unknown[];
  /** `['refusal', 'cut']` by default. */
  replies: readonly (typeof ODD_REPLIES)[number][];
  /** `['rejected', 'tooLong']` by default. */
  failures: readonly (typeof FAILURES)[number][];
  /** How often a type of move, or of the host's events, may come on one path. Only `process.restore` has a default, 1. */
  times: Readonly<Record<string, number>>;
  /** The search gives up beyond this many states. 50,000 by default. */
  states: number;
}

export const DEFAULT_BOUNDS: Bounds = {
  turns: 2,
  calls: 2,
  exchanges: 1,
  tools: undefined,
  inputs: {},
  outputs: [undefined],
  replies: ['refusal', 'cut'],
  failures: ['rejected', 'tooLong'],
  times: { 'process.restore': 1 },
  states: 50_000,
};

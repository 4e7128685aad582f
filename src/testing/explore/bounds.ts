import type { Dictionary } from '../values/dictionary.ts';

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
  'noSystemRole',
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
  /** A path ends where it would open more Exchanges than this. There is no limit by default. */
  exchanges: number;
  /** The names that the model calls: the agent's tools by default. Any other name is an unknown tool. */
  tools: readonly string[] | undefined;
  /** The inputs of a tool's calls, by its name. Without any, examples are made from its schema. */
  inputs: Readonly<Record<string, object | readonly object[]>>;
  /**
   * What agents answer and what tools and other actors return, by their names. A plain list goes to each agent whose
   * `output` schema takes it. Without any, examples are made from the schema.
   */
  outputs: Readonly<Record<string, readonly unknown[]>> | readonly unknown[];
  /** `['refusal', 'cut']` by default. */
  replies: readonly (typeof ODD_REPLIES)[number][];
  /** `['rejected', 'tooLong']` by default. */
  failures: readonly (typeof FAILURES)[number][];
  /** How often a type of move, or of the host's events, may come on one path. Only `process.restore` has a default, 1. */
  times: Readonly<Record<string, number>>;
  /** The search fails beyond this many states. Without it, the limit is 50,000, and outcomes that are too many are sampled. */
  states: number | undefined;
}

export const DEFAULT_BOUNDS: Bounds = {
  turns: 2,
  calls: 2,
  exchanges: Number.POSITIVE_INFINITY,
  tools: undefined,
  inputs: {},
  outputs: {},
  replies: ['refusal', 'cut'],
  failures: ['rejected', 'tooLong'],
  times: { 'process.restore': 1 },
  states: undefined,
};

/** The defaults, with the rarer replies and failures that the host looks out for. */
export function boundsFor({ interests }: Dictionary): Bounds {
  const { replies, failures } = DEFAULT_BOUNDS;
  return {
    ...DEFAULT_BOUNDS,
    replies: interests.has('emptyAnswers') ? [...replies, 'empty'] : replies,
    failures: interests.has('outages') ? [...failures, 'overloaded', 'longWait'] : failures,
  };
}

import { canonical } from '../history/json.ts';
import type { ToolResult, ToolUse } from '../history/message.ts';

const SAME_FAILURE_LIMIT = 3;
const ALL_FAILED_LIMIT = 8;
/** A cycle of failures longer than this is left to the other limits, so that a long run stays linear. */
const MEMORY = 256;

/** The unbroken run of tool turns in which something failed. */
export interface Streak {
  /** A digest, for each turn, of the calls that failed and how. */
  failures: number[];
  /** How many turns in a row had nothing but failures. */
  allFailed: number;
  level: 'fine' | 'warn' | 'stuck';
}

export const NO_STREAK: Streak = { failures: [], allFailed: 0, level: 'fine' };

export function extendStreak(streak: Streak, calls: readonly ToolUse[], results: readonly ToolResult[]): Streak {
  const failed = results.flatMap(({ is_error, content }, index) =>
    is_error ? [canonical([calls[index]?.name, calls[index]?.input, content])] : [],
  );
  if (failed.length === 0) return NO_STREAK;
  const latest = digest([...new Set(failed)].sort().join());
  const failures = [...streak.failures.slice(-MEMORY), latest];
  const allFailed = failed.length === results.length ? streak.allFailed + 1 : 0;
  const repeats = failures.filter((failure) => failure === latest).length;
  const left = Math.min(SAME_FAILURE_LIMIT - repeats, ALL_FAILED_LIMIT - allFailed);
  return { failures, allFailed, level: left <= 0 ? 'stuck' : left === 1 ? 'warn' : 'fine' };
}

/** FNV-1a, which keeps a large input or error out of the chart's context. */
function digest(text: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash;
}

import type { ToolResult, ToolUse } from '../history/message.ts';
import { canonical } from '../json/text.ts';

const SAME_FAILURE_LIMIT = 3;
const ALL_FAILED_LIMIT = 8;
/** An agent may rightly poll, so far more turns may repeat themselves than may fail. */
const STALE_WARNING = 30;
const STALE_LIMIT = 40;
/** How many digests are kept. A longer cycle is left to the other limits, so that a long run stays linear. */
const MEMORY = 256;

/** What the latest tool turns say about whether the Exchange is getting anywhere. */
export interface Streak {
  /** For each turn since the last in which nothing failed, a digest of the calls that failed and how. */
  failures: number[];
  /** How many turns in a row had nothing but failures. */
  allFailed: number;
  /** Digests of the calls that turns made and, once those had been made before, of their results. */
  seen: number[];
  /** How many turns in a row repeated an earlier one, calls and results alike. */
  stale: number;
  /** `failing` and `repeating` call for a warning to the model. */
  level: 'fine' | 'failing' | 'repeating' | 'stuck';
}

export function noStreak(): Streak {
  return { failures: [], allFailed: 0, seen: [], stale: 0, level: 'fine' };
}

export function extendStreak(streak: Streak, calls: readonly ToolUse[], results: readonly ToolResult[]): Streak {
  const next = noStreak();
  const novelty = noveltyOf(streak.seen, calls, results);
  next.seen = novelty === undefined ? streak.seen : remember(streak.seen, novelty);
  next.stale = novelty === undefined ? streak.stale + 1 : 0;
  if (next.stale === STALE_WARNING) next.level = 'repeating';

  if (results.some(({ is_error }) => is_error)) {
    const failed = results.flatMap(({ is_error, content }, index) =>
      is_error ? [canonical([calls[index]?.name, calls[index]?.input, content])] : [],
    );
    const latest = digest([...new Set(failed)].sort().join());
    next.failures = remember(streak.failures, latest);
    next.allFailed = failed.length === results.length ? streak.allFailed + 1 : 0;
    const repeats = next.failures.filter((failure) => failure === latest).length;
    const left = Math.min(SAME_FAILURE_LIMIT - repeats, ALL_FAILED_LIMIT - next.allFailed);
    if (left <= 1) next.level = left === 1 ? 'failing' : 'stuck';
  }
  if (next.stale >= STALE_LIMIT) next.level = 'stuck';
  return next;
}

/** The digest of what is new in a turn, if anything is. Results are long, so they are read only if the calls are old. */
function noveltyOf(seen: number[], calls: readonly ToolUse[], results: readonly ToolResult[]): number | undefined {
  const asked = digest(JSON.stringify(calls.map(({ name, input }) => [name, input])));
  if (!seen.includes(asked)) return asked;
  const answered = digest(JSON.stringify([asked, results.map(({ content }) => content)]));
  return seen.includes(answered) ? undefined : answered;
}

function remember(digests: number[], latest: number): number[] {
  const kept = digests.slice(-MEMORY);
  kept.push(latest);
  return kept;
}

/** FNV-1a, which keeps a large input or result out of the chart's context. */
function digest(text: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash;
}

import { isObject } from '../json/is-object.ts';
import type { LlmCallRecord } from '../ledger/result.ts';
import { addUsage, NO_USAGE, totalInputTokens, type Usage } from '../ledger/usage.ts';
import { wellFormed } from './checked.ts';

/** The tokens of one reply, read from the `usage` fields of its events. */
export class Meter {
  /** Whether a model of `params.fallbacks` wrote the reply. */
  isFallback = false;
  /** The latest value of each field that the API has sent. */
  raw: LlmCallRecord['rawUsage'];
  #total = NO_USAGE;
  #iterations: Record<string, unknown>[] | undefined;

  /** The counts are cumulative, and null where they have not changed. */
  accept(reported: unknown): void {
    if (!isObject(reported)) return;
    const fresh = { ...wellFormed(reported) };
    for (const key in this.raw) fresh[key] ??= Object(this.raw)[key];
    this.raw = fresh;
    this.#total = usageOf(reported, this.#total);
    if (!Array.isArray(reported.iterations)) return;
    this.#iterations = reported.iterations.filter(isObject);
    this.isFallback = this.#iterations.some(({ type }) => type === 'fallback_message');
  }

  /** All that is billed. The API's own total leaves out compactions, advisors and the attempts before a fallback. */
  get usage(): Usage {
    let usage = this.isFallback ? NO_USAGE : this.#total;
    for (const iteration of this.#iterations ?? []) {
      const part = usageOf(iteration);
      // An attempt that was declined before any output is reported, but not billed.
      if (iteration.type !== 'message' || (this.isFallback && part.outputTokens > 0)) usage = addUsage(usage, part);
    }
    return usage;
  }

  /** The size of the context after the reply. Server tools inflate the total, but not the last iteration. */
  get contextTokens(): number {
    const iteration = this.#iterations?.findLast(({ type }) => type === 'message' || type === 'fallback_message');
    const last = iteration ? usageOf(iteration) : this.#total;
    return totalInputTokens(last) + last.outputTokens;
  }
}

function usageOf(reported: Record<string, unknown>, before: Usage = NO_USAGE): Usage {
  return {
    inputTokens: countOr(reported.input_tokens, before.inputTokens),
    outputTokens: countOr(reported.output_tokens, before.outputTokens),
    cacheReadTokens: countOr(reported.cache_read_input_tokens, before.cacheReadTokens),
    cacheWriteTokens: countOr(reported.cache_creation_input_tokens, before.cacheWriteTokens),
  };
}

function countOr(value: unknown, otherwise: number): number {
  return Number.isSafeInteger(value) && (value as number) >= 0 ? (value as number) : otherwise;
}

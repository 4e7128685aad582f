import type { BetaCacheControlEphemeral, BetaUsage } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { isObject } from '../../json/is-object.ts';
import { digest, essence, NESTING_FIELDS } from './digest.ts';
import { render } from './rendering.ts';
import type { Submission } from './submission.ts';
import { countTokens } from './tokens.ts';

/** A mark finds an entry at its own block or at one of the 19 before it. */
const LOOKBACK_BLOCKS = 20;
const LIFETIME_MS = { '5m': 300_000, '1h': 3_600_000 };

/** The cache marks in tools, blocks or messages, in the order in which the API reads them. */
export function marksIn(value: unknown, marks: BetaCacheControlEphemeral[] = []): BetaCacheControlEphemeral[] {
  if (Array.isArray(value)) for (const item of value) marksIn(item, marks);
  else if (isObject(value)) {
    for (const field of NESTING_FIELDS) if (typeof value[field] === 'object') marksIn(value[field], marks);
    if (value.cache_control) marks.push(value.cache_control as BetaCacheControlEphemeral);
  }
  return marks;
}

/** The prefixes that earlier requests wrote at their marks. Docs: prompt-caching. */
export class PromptCache {
  readonly #entries = new Map<string, { lifetime: number; usedAt: number }>();

  /** Reads the longest prefix that a mark can find, writes one at each mark, and says what that cost. */
  bill({ request, input, model }: Submission): Partial<BetaUsage> {
    const now = Date.now();
    const { head, body } = render(input);
    const blocks = [...head, ...body];
    // Docs: mid-conversation-system-messages. The top-level mark skips a message that will be cleared.
    const end = blocks.findLastIndex(({ isTurnScoped }) => !isTurnScoped);
    const prefixes: { key: string; tokens: number }[] = [];
    let key = request.model;
    let tokens = 0;
    for (const [place, { parts }] of blocks.entries()) {
      // A change to either setting costs the cached messages, and keeps the tools and the system prompt.
      const settings = place === head.length && [request.tool_choice, request.thinking];
      key = digest([key, settings, essence(parts)]);
      tokens += countTokens(parts);
      prefixes.push({ key, tokens });
    }
    const marks = prefixes.flatMap((prefix, place) => {
      const mark = marksIn(blocks[place]?.parts).at(-1) ?? (place === end && request.cache_control);
      return mark && prefix.tokens >= model.minCachedTokens ? [{ ...prefix, place, ttl: mark.ttl ?? '5m' }] : [];
    });
    let read = 0;
    for (const { place } of marks) {
      for (const prefix of prefixes.slice(Math.max(0, place + 1 - LOOKBACK_BLOCKS), place + 1)) {
        const entry = this.#entries.get(prefix.key);
        if (!entry || now - entry.usedAt > entry.lifetime) continue;
        entry.usedAt = now;
        read = Math.max(read, prefix.tokens);
      }
    }
    for (const mark of marks) this.#entries.set(mark.key, { lifetime: LIFETIME_MS[mark.ttl], usedAt: now });
    const cached = marks.at(-1)?.tokens ?? 0;
    const cachedForAnHour = Math.max(read, marks.findLast(({ ttl }) => ttl === '1h')?.tokens ?? 0);
    return {
      input_tokens: tokens - cached,
      cache_read_input_tokens: read,
      cache_creation_input_tokens: cached - read,
      cache_creation: {
        ephemeral_1h_input_tokens: cachedForAnHour - read,
        ephemeral_5m_input_tokens: cached - cachedForAnHour,
      },
    };
  }
}

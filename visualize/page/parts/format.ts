import { totalInputTokens, type Usage } from '../../../src/index.ts';
import type { Path } from '../../trace/changes.ts';

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
/** Characters that draw nothing, or that reorder the text around them. */
const UNSEEN = /(?![\n\t])[\p{Cc}\p{Default_Ignorable_Code_Point}]/gu;

export function spelledOut(text: string): string {
  return text.replace(UNSEEN, (each) => `\\u{${each.codePointAt(0)?.toString(16)}}`);
}

export function duration(ms: number): string {
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  return ms < 60_000 ? `${(ms / 1000).toFixed(2)} s` : `${Math.floor(ms / 60_000)} min ${Math.floor(ms / 1000) % 60} s`;
}

/** As `2027-01-02 16:05:09`, in the reader's time zone. */
export function dateAndTime(time: number): string {
  const local = new Date(time - new Date(time).getTimezoneOffset() * 60_000);
  return Number.isNaN(local.getTime()) ? '' : local.toISOString().slice(0, 19).replace('T', ' ');
}

/** What someone has typed as a value: JSON if it is that, and otherwise the text itself. */
export function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export function pathOf(path: Path): string {
  return path
    .map((key) => (typeof key === 'number' ? `[${key}]` : `.${key}`))
    .join('')
    .replace(/^\./, '');
}

export function tokens(usage: Usage): string {
  return `${compact.format(totalInputTokens(usage))} → ${compact.format(usage.outputTokens)}`;
}

/** The share of the input that was read from the cache. */
export function cacheHits(usage: Usage): string {
  return `${Math.round((100 * usage.cacheReadTokens) / Math.max(1, totalInputTokens(usage)))}%`;
}

/** A value in a line, without walking all of it. */
export function gist(value: unknown, levels = 2): string {
  if (typeof value === 'string') return JSON.stringify(value.length > 80 ? `${value.slice(0, 80)}…` : value);
  if (typeof value !== 'object' || value === null) return String(value);
  if (Array.isArray(value)) return `[${value.length === 0 ? '' : plural(value.length, 'item')}]`;
  if (levels === 0) return '{…}';
  const fields = Object.entries(value);
  const shown = fields.slice(0, 4).map(([key, item]) => `${key}: ${gist(item, levels - 1)}`);
  return fields.length === 0 ? '{}' : `{ ${shown.join(', ')}${fields.length > 4 ? ', …' : ''} }`;
}

/** A tool's input by its first value, which is most often what the call is about. */
export function argumentOf(input: unknown): string {
  const [first] = Object.values(Object(input));
  return first === undefined ? '' : spelledOut(typeof first === 'string' ? first.slice(0, 120) : gist(first, 1));
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

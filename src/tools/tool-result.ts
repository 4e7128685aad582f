import { anything, checkFields, flag } from '../fields.ts';

const BRAND: unique symbol = Symbol.for('turnchart.toolResult');

/** What `toolResult` makes, for a tool to return. */
export interface RichResult<Content = unknown, Data = unknown> {
  readonly [BRAND]: true;
  /** For the model: whatever a tool may return. */
  readonly content: Content;
  /** JSON for the host. The model never sees it. */
  readonly data?: Data;
  readonly isError?: boolean;
  /** An error after which the call may yet have taken effect, as when a connection drops. A workflow hears `.unknown`. */
  readonly isUncertain?: boolean;
}

/**
 * A result with `data` for the host, which reaches `tool_end`, the transcript, the store and `stopWhen`.
 *
 * @example
 * run: () => toolResult({ content: 'The chart is shown.', data: { points } })
 */
export function toolResult<Content, Data = undefined>(result: {
  content: Content;
  data?: Data;
  isError?: boolean;
  isUncertain?: boolean;
}): RichResult<Content, Data> {
  checkFields('toolResult', result, { content: anything, data: anything, isError: flag, isUncertain: flag });
  return { ...result, [BRAND]: true, toJSON } as RichResult<Content, Data>;
}

/** Anywhere but at the top it would be sent to the model as JSON, `data` and all. */
function toJSON(): never {
  throw new TypeError("toolResult(…) must be the whole of what a tool's `run` returns");
}

export function isRichResult(value: unknown): value is RichResult {
  return typeof value === 'object' && value !== null && BRAND in value;
}

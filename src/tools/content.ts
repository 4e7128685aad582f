import { callerOf, type ToolResult, type ToolUse } from '../history/message.ts';
import { resultBlock } from '../history/tail.ts';
import { type Part, textIn, truncate } from '../history/truncate.ts';
import { isObject } from '../json/is-object.ts';
import { copyJson } from '../json/sendable.ts';
import { stringify } from '../json/text.ts';
import type { Settlement } from '../ledger/tool-outcome.ts';
import { isError as isAnError, messageOf } from '../thrown.ts';
import { isRichResult } from './tool-result.ts';

/** The content of a tool result: text, or blocks of text, images and documents. */
export type ToolContent = NonNullable<ToolResult['content']>;

export interface ToolOutput {
  content: ToolContent;
  isError: boolean;
  data?: unknown;
  /** The result as JSON, if it came from outside or its tool is governed. */
  output?: unknown;
  /** The tool ran, but what it gave cannot be used. */
  isUncertain?: true;
}

const NO_OUTPUT = '(no output)';
const IMAGE_TYPES = ['image/jpeg', 'image/png', 'image/gif', 'image/webp'];

const isText = (value: unknown): boolean => typeof value === 'string';
const SOURCE_FIELD = new Map<unknown, string>([
  ['url', 'url'],
  ['file', 'file_id'],
  ['text', 'data'],
]);

function isSource(source: unknown, types: RegExp): boolean {
  if (!isObject(source) || !types.test(String(source.type))) return false;
  if (source.type !== 'content')
    return source.type === 'base64' || isText(source[SOURCE_FIELD.get(source.type) as string]);
  return isText(source.content) || (Array.isArray(source.content) && source.content.every(isPart));
}

/** The fields that each kind of block may have, and what it must have. Data that only looks like one is sent as JSON. */
const BLOCKS = new Map<unknown, [fields: string[], isShaped: (block: Record<string, unknown>) => boolean]>([
  ['text', [['text', 'citations'], ({ text }) => isText(text)]],
  ['image', [['source', 'transformations'], ({ source }) => isSource(source, /^(base64|url|file)$/)]],
  [
    'document',
    [['source', 'title', 'context', 'citations'], ({ source }) => isSource(source, /^(base64|url|file|text|content)$/)],
  ],
  [
    'search_result',
    [
      ['source', 'title', 'content', 'citations'],
      ({ source, title, content }) =>
        isText(source) &&
        isText(title) &&
        Array.isArray(content) &&
        content.length > 0 &&
        content.every((part) => isPart(part) && part.type === 'text' && part.text !== ''),
    ],
  ],
  ['tool_reference', [['tool_name'], ({ tool_name }) => isText(tool_name)]],
]);

/** Turns whatever a tool returned into content that the API takes. */
export function outputOf(value: unknown, isError: boolean): ToolOutput {
  try {
    if (isRichResult(value)) {
      const output = {
        ...outputOf(value.content, value.isUncertain || (value.isError ?? isError)),
        data: jsonOf(value.data),
      };
      return value.isUncertain ? { ...output, isUncertain: true } : output;
    }
    if (typeof value === 'object' && isAnError(value)) return { content: messageOf(value), isError: true };
    const parts: unknown[] = Array.isArray(value) ? value : [value];
    if (typeof value !== 'string' && parts.length > 0 && parts.every(isPart))
      return { content: cleanParts(parts), isError };
    const text = typeof value === 'string' ? value : stringify(value);
    return { content: text && /\S/.test(text) ? text.toWellFormed() : NO_OUTPUT, isError };
  } catch (error) {
    return {
      content: `The tool ran, but its result cannot be sent: ${messageOf(error)}`,
      isError: true,
      isUncertain: true,
    };
  }
}

/** A value as a store would give it back. Throws on one that has no fair JSON. */
export function jsonOf(value: unknown): unknown {
  if (typeof value === 'string') return value.toWellFormed();
  const text = stringify(value);
  return text === undefined ? undefined : copyJson(JSON.parse(text));
}

function isPart(value: unknown): value is Part {
  if (!isObject(value)) return false;
  const [fields, isShaped] = BLOCKS.get(value.type) ?? [[] as string[]];
  return (
    isShaped?.(value) === true &&
    Object.keys(value).every((key) => key === 'type' || key === 'cache_control' || fields.includes(key))
  );
}

/** Cache marks are dropped: the history would keep them, and a fifth gets every request refused. */
function cleanParts(parts: Part[]): ToolContent {
  const kept = parts.flatMap((part): Part[] => {
    if (part.type === 'text' && !/\S/.test(part.text)) return [];
    if ((part.type === 'image' || part.type === 'document') && part.source.type === 'base64') {
      const { media_type, data } = part.source;
      const types = part.type === 'image' ? IMAGE_TYPES : ['application/pdf'];
      if (!types.includes(media_type)) throw new TypeError(`the API takes ${types.join(', ')}, not ${media_type}`);
      if (typeof data !== 'string' || data === '')
        throw new TypeError(`the ${part.type}'s data must be a base64 string`);
    }
    return [copyJson({ ...part, cache_control: undefined })];
  });
  return kept.length > 0 ? kept : NO_OUTPUT;
}

/** A call's result, cut to `limit` characters of text. */
export function settlementOf(
  call: ToolUse,
  { content, isError, data, output, isUncertain }: ToolOutput,
  limit: number,
): Settlement {
  // Errors, and the answers to calls made from code, can hold nothing but text.
  const isFromCode = callerOf(call) !== undefined;
  const isTextOnly = isError || isFromCode;
  const whole =
    isTextOnly && typeof content !== 'string'
      ? content.map((part) => textIn(part) ?? `[${part.type} left out]`).join('\n')
      : content;
  // Code parses its answer, which never enters the model's context.
  const cut = isFromCode ? whole : truncate(whole, limit);
  const result = resultBlock(call, cut);
  if (isError) result.is_error = true;
  return {
    outcome: isError ? 'failed' : 'succeeded',
    result,
    uncut: cut === whole ? undefined : whole,
    data,
    output,
    isUncertain,
  };
}

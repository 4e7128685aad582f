import { copyJson, isObject, messageOf, stringify } from '../history/json.ts';
import { resultBlock } from '../history/mend.ts';
import { callerOf, type ToolResult, type ToolUse, textOf } from '../history/message.ts';
import type { Settlement } from '../ledger/tool-outcome.ts';

/** The content of a tool result: text, or blocks of text, images and documents. */
export type ToolContent = NonNullable<ToolResult['content']>;

type Part = Exclude<ToolContent, string>[number];

export interface ToolOutput {
  content: ToolContent;
  isError: boolean;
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
    const parts: unknown[] = Array.isArray(value) ? value : [value];
    if (typeof value !== 'string' && parts.length > 0 && parts.every(isPart))
      return { content: cleanParts(parts), isError };
    const text = typeof value === 'string' ? value : stringify(value);
    return { content: text && /\S/.test(text) ? text.toWellFormed() : NO_OUTPUT, isError };
  } catch (error) {
    return { content: `The tool ran, but its result cannot be sent: ${messageOf(error)}`, isError: true };
  }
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
export function settlementOf(call: ToolUse, { content, isError }: ToolOutput, limit: number): Settlement {
  // Errors, and the answers to calls made from code, can hold nothing but text.
  const isTextOnly = isError || callerOf(call) !== undefined;
  const whole =
    isTextOnly && typeof content !== 'string'
      ? content.map((part) => textIn(part) ?? `[${part.type} left out]`).join('\n')
      : content;
  const cut = typeof whole === 'string' ? truncate(whole, limit) : truncateParts(whole, limit);
  const result = resultBlock(call, cut);
  if (isError) result.is_error = true;
  return { outcome: isError ? 'failed' : 'succeeded', result, uncut: cut === whole ? undefined : whole };
}

function truncate(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const { head, tail, marker } = cutFor(text.length, limit);
  return slice(text, 0, head) + marker + slice(text, tail, text.length);
}

/** The text in a block, if that is all that it holds. */
function textIn(part: Part): string | undefined {
  if (part.type === 'text') return part.text;
  if (part.type === 'search_result') return `${part.title} (${part.source})\n${textOf(part.content)}`;
  if (part.type !== 'document') return undefined;
  const { source } = part;
  return source.type === 'text' ? source.data : source.type === 'content' ? textOf(source.content) : undefined;
}

/** Blocks of text, and documents of text, are cut as if they were one text. */
function truncateParts(parts: Part[], limit: number): Part[] {
  const length = parts.reduce((total, part) => total + (textIn(part)?.length ?? 0), 0);
  if (length <= limit) return parts;
  const { head, tail, marker } = cutFor(length, limit);
  let end = 0;
  return parts.flatMap((part): Part[] => {
    const whole = textIn(part);
    if (whole === undefined) return [part];
    const start = end;
    end += whole.length;
    const middle = start <= head && head < end ? marker : '';
    const text = slice(whole, 0, head - start) + middle + slice(whole, tail - start, whole.length);
    return /\S/.test(text) ? [{ type: 'text', text }] : [];
  });
}

function cutFor(length: number, limit: number): { head: number; tail: number; marker: string } {
  const markerFor = (omitted: number): string => `\n[… ${omitted} characters truncated …]\n`;
  const room = Math.max(0, limit - markerFor(length).length);
  const head = Math.ceil(room / 2);
  return { head, tail: length - (room - head), marker: markerFor(length - room) };
}

/** Leaves out a character that either end would split. */
function slice(text: string, from: number, to: number): string {
  return text.slice(Math.max(0, from), Math.max(0, to)).replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, '');
}

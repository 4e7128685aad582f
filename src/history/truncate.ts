import { type ToolResult, textOf } from './message.ts';

/** One block of a tool result. */
export type Part = Exclude<ToolResult['content'], string | undefined>[number];

/** Content with its middle cut out, so that `limit` characters of text remain. Content that fits is returned itself. */
export function truncate(content: string | Part[], limit: number): string | Part[] {
  return typeof content === 'string' ? truncateText(content, limit) : truncateParts(content, limit);
}

function truncateText(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const { head, tail, marker } = cutFor(text.length, limit);
  return slice(text, 0, head) + marker + slice(text, tail, text.length);
}

/** The text in a block, if that is all that it holds. */
export function textIn(part: Part): string | undefined {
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

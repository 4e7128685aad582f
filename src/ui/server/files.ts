import type { BetaContentBlockParam } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { Refusal } from './refusal.ts';

const IMAGE = /^image\/(jpeg|png|gif|webp)$/;
const SIGNATURES = Object.entries({
  'image/jpeg': /^\xff\xd8\xff/,
  'image/png': /^\x89PNG/,
  'image/gif': /^GIF8/,
  'image/webp': /^RIFF.{4}WEBP/s,
});
const TEXT = /^(text\/[\w.+-]+|application\/(json|xml))$/;

/** The API's limits, which count the characters of base64. */
const MAX_IMAGE = 5 * 1024 * 1024;
export const MAX_MESSAGE = 30_000_000;
const MAX_TITLE = 500;

const NO_LINKS = 'A file must be sent as data, not as a link.';

/** A file from the browser as a block for the model. An address is refused, since the API would fetch it in the host's name. */
export function blockOf({ url, mediaType, filename }: Record<string, unknown>): BetaContentBlockParam {
  const header = typeof url === 'string' ? /^data:([^,]{0,200}),/.exec(url) : null;
  if (!header) throw new Refusal(400, NO_LINKS);
  const declared = typeof mediaType === 'string' && mediaType ? mediaType : (header[1] as string);
  const type = declared.split(';', 1)[0]?.trim().toLowerCase() as string;
  if (!IMAGE.test(type) && !TEXT.test(type) && type !== 'application/pdf')
    throw new Refusal(415, 'That kind of file cannot be read. Send a JPEG, PNG, GIF, WebP, PDF or text file.');
  const data = header.input.slice(header[0].length);
  const isBase64 = header[0].endsWith(';base64,');
  const title = typeof filename === 'string' && filename.trim() && filename.slice(0, MAX_TITLE).toWellFormed();
  const document = { type: 'document', ...(title && { title }) } as const;
  if (TEXT.test(type))
    return { ...document, source: { type: 'text', media_type: 'text/plain', data: textIn(data, isBase64) } };
  if (!isBase64 || data.length % 4 !== 0 || !/^[A-Za-z0-9+/]+={0,2}$/.test(data))
    throw new Refusal(400, 'The file is empty or damaged.');
  if (type === 'application/pdf') return { ...document, source: { type: 'base64', media_type: type, data } };
  if (data.length > MAX_IMAGE) throw new Refusal(413, 'The image is too large. Send one of under 3.9 MB.');
  // A browser goes by the file's name, and the API refuses an image whose bytes are of another type.
  const head = atob(data.slice(0, 16));
  const [actual = type] = SIGNATURES.find(([, signature]) => signature.test(head)) ?? [];
  return { type: 'image', source: { type: 'base64', media_type: actual as 'image/png', data } };
}

/** A result that is shaped like blocks reaches the API as blocks, so it may not point at an address, a stored file or a tool. */
export function refuseLinks(output: unknown): void {
  for (const block of [output].flat()) {
    const { type, source } = Object(block);
    const { type: kind, content } = Object(source);
    if (type === 'tool_reference') throw new Refusal(400, 'A result cannot load a tool.');
    if (type !== 'image' && type !== 'document') continue;
    if (kind === 'url' || kind === 'file') throw new Refusal(400, NO_LINKS);
    refuseLinks(content);
  }
}

function textIn(data: string, isBase64: boolean): string {
  try {
    const text = isBase64 ? decode(atob(data)) : decodeURIComponent(data);
    if (text.trim()) return text;
  } catch {
    throw new Refusal(400, 'The text file cannot be read. Save it as UTF-8.');
  }
  throw new Refusal(400, 'The file is empty.');
}

function decode(binary: string): string {
  const bytes = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
  const encoding = { '\xff\xfe': 'utf-16le', '\xfe\xff': 'utf-16be' }[binary.slice(0, 2)] ?? 'utf-8';
  return new TextDecoder(encoding, { fatal: true }).decode(bytes);
}

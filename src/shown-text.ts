import { isObject } from './json/is-object.ts';

/** Ends discarded text. A reader that takes the text back never shows this, and one that does not has been told. */
export const DISCARDED_NOTICE = '\n\n(The text above was discarded.)\n\n';

/** What a server tool found, as text for a person. It leaves out what only the API can read, and files in base64. */
export function serverResultText(content: unknown): string {
  if (typeof content === 'string') return content;
  if (Array.isArray(content)) return content.map(serverResultText).join('\n');
  const { text, error_code, title, url } = Object(content);
  if (typeof text === 'string') return text;
  if (typeof error_code === 'string') return error_code;
  if (typeof url === 'string') return title ? `${title} <${url}>` : url;
  const isOpaque = (key: string, value: unknown): boolean =>
    key.startsWith('encrypted_') || (isObject(value) && value.type === 'base64');
  return JSON.stringify(content, (key, value) => (isOpaque(key, value) ? undefined : value)) ?? '';
}

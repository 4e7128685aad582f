import { isObject } from '../json/is-object.ts';

/** What encoded media usually takes of the window, as characters of text. The length of its base64 is no guide. */
const IMAGE_SIZE = 6_400;
const PDF_SIZE = 40_000;

/** Whether a block is an image, or a document that is not plain text. */
export function isEncoded(block: unknown): boolean {
  if (!isObject(block) || !isObject(block.source)) return false;
  return block.type === 'image' || (block.type === 'document' && !/^(text|content)$/.test(String(block.source.type)));
}

/** Roughly how much of the context window some JSON takes, as characters of text. */
export function contextSize(value: unknown): number {
  let media = 0;
  const json = JSON.stringify(value, (key, item) => {
    if (!isEncoded(item)) return key === 'signature' ? 0 : item;
    media += item.type === 'image' ? IMAGE_SIZE : PDF_SIZE;
    return 0;
  });
  return json.length + media;
}

/** Roughly how many bytes of a request some JSON takes. */
export function wireSize(value: unknown): number {
  return JSON.stringify(value).length;
}

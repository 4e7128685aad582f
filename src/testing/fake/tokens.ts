import { isObject } from '../../json/is-object.ts';
import { countPages, decode, readImage } from './media.ts';

const CHARS_PER_TOKEN = 4;
/** Docs: vision. An image costs a token for each patch, and a larger one is scaled down to the limit. */
const PATCH_PIXELS = 28;
const MAX_IMAGE_TOKENS = 4784;
/** Docs: pdf-support gives 1,500 to 3,000. */
const PAGE_TOKENS = 1500;

/** Roughly how many tokens the model reads for a block, a tool or a list of them. */
export function countTokens(value: unknown): number {
  if (typeof value === 'string') return Math.ceil(value.length / CHARS_PER_TOKEN);
  if (typeof value !== 'object' || value === null) return value === undefined ? 0 : 1;
  if (isObject(value) && value.type === 'base64') {
    const file = decode(value);
    if (value.media_type === 'application/pdf') return countPages(file) * PAGE_TOKENS;
    const { width = 1, height = 1 } = readImage(file) ?? {};
    return Math.min(MAX_IMAGE_TOKENS, Math.ceil(width / PATCH_PIXELS) * Math.ceil(height / PATCH_PIXELS));
  }
  let tokens = 0;
  for (const key in value) {
    // Tags, marks and signatures are not text that the model reads.
    if (key !== 'type' && key !== 'role' && key !== 'cache_control' && key !== 'signature') {
      tokens += countTokens((value as Record<string, unknown>)[key]);
    }
  }
  return tokens;
}

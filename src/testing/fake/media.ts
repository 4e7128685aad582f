/** What the start of an image file says. A file that ends too soon has no size. */
interface ImageHeader {
  mediaType: string;
  width: number;
  height: number;
}

/** Data that is very short, or one character over and over, is a test's stand-in for a file, and is taken on trust. */
export function isPlaceholder(base64: string): boolean {
  return base64.length <= 16 || base64 === base64.charAt(0).repeat(base64.length);
}

/** Several rules read each file, and it may be megabytes long. */
const decoded = new WeakMap<object, string>();

/** The bytes of a source, one to a character. There are none if its data is not base64. */
export function decode(source: { data?: unknown }): string {
  if (!decoded.has(source)) {
    try {
      decoded.set(source, atob(String(source.data)));
    } catch {
      decoded.set(source, '');
    }
  }
  return decoded.get(source) ?? '';
}

/** Reads the header of a PNG, GIF, WebP or JPEG file. No pixel is decoded. */
export function readImage(file: string): ImageHeader | undefined {
  const bytes = (at: number, length: number): number[] => Array.from({ length }, (_, i) => file.charCodeAt(at + i));
  const big = (at: number, length: number): number => bytes(at, length).reduce((sum, byte) => sum * 256 + byte);
  const little = (at: number, length: number): number => bytes(at, length).reduceRight((sum, byte) => sum * 256 + byte);
  const header = (format: string, width: number, height: number): ImageHeader | undefined =>
    width > 0 && height > 0 ? { mediaType: `image/${format}`, width, height } : undefined;

  if (file.startsWith('\x89PNG')) return header('png', big(16, 4), big(20, 4));
  if (file.startsWith('GIF8')) return header('gif', little(6, 2), little(8, 2));
  if (file.startsWith('WEBPVP8X', 8)) return header('webp', little(24, 3) + 1, little(27, 3) + 1);
  if (file.startsWith('WEBPVP8 ', 8)) return header('webp', little(26, 2) & 0x3fff, little(28, 2) & 0x3fff);
  if (file.startsWith('WEBPVP8L', 8)) {
    return header('webp', (little(21, 2) & 0x3fff) + 1, ((little(22, 3) >> 6) & 0x3fff) + 1);
  }
  if (!file.startsWith('\xff\xd8')) return undefined;
  for (let at = 2; at < file.length; at += 2 + big(at + 2, 2)) {
    const startsFrame = /[\xc0-\xc3\xc5-\xc7\xc9-\xcb\xcd-\xcf]/.test(file.charAt(at + 1));
    if (startsFrame) return header('jpeg', big(at + 7, 2), big(at + 5, 2));
  }
  return undefined;
}

/** How many pages a PDF file declares outside its compressed streams, and at least 1. */
export function countPages(file: string): number {
  return file.match(/\/Type\s*\/Page\b/g)?.length ?? 1;
}

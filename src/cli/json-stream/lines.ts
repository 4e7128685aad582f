const NEWLINE = 0x0a;

/** Stands for a line that was over the limit. */
export const TOO_LONG = Symbol('too long');

/** Splits bytes at newlines. A line over the limit is reported at once, and the rest of it is dropped as it comes. */
export async function* linesOf(
  input: AsyncIterable<Uint8Array>,
  maxBytes: number,
): AsyncGenerator<Uint8Array | typeof TOO_LONG> {
  let parts: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of input) {
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline < 0 ? chunk.length : newline;
      const wasWithin = size <= maxBytes;
      size += end - start;
      if (size <= maxBytes) parts.push(chunk.subarray(start, end));
      else if (wasWithin) yield TOO_LONG;
      if (newline < 0) break;
      if (size <= maxBytes) yield Buffer.concat(parts);
      parts = [];
      size = 0;
      start = end + 1;
    }
  }
  if (size <= maxBytes) yield Buffer.concat(parts);
}

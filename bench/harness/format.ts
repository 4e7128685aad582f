export type Meter = 'cpu' | 'wall' | 'promoted' | 'liveHeap' | 'keptHeap';

const digits = (count: number): Intl.NumberFormat => new Intl.NumberFormat('en', { maximumSignificantDigits: count });

export const milliseconds = (value: number): string => `${digits(3).format(value)} ms`;
export const kilobytes = (bytes: number): string => `${digits(3).format(bytes / 1000)} KB`;
export const times = (ratio: number): string => `${ratio.toFixed(ratio < 10 ? 2 : ratio < 100 ? 1 : 0)}×`;

export function amount(figure: number, meter: Meter): string {
  if (Number.isNaN(figure)) return 'failed';
  if (!Number.isFinite(figure)) return 'timed out';
  return meter === 'cpu' || meter === 'wall' ? milliseconds(figure) : kilobytes(figure);
}

/** A Markdown table, padded so that it also reads in a terminal. With no rows it is empty. */
export function table(head: string[], body: string[][]): string {
  if (body.length === 0) return '';
  const widths = head.map((title, column) => Math.max(4, title.length, ...body.map((row) => row[column]?.length ?? 0)));
  const line = (cells: string[]): string =>
    `| ${widths.map((width, column) => (cells[column] ?? '')[column === 0 ? 'padEnd' : 'padStart'](width)).join(' | ')} |`;
  const rule = widths.map((width, column) => (column === 0 ? '' : ':').padStart(width, '-'));
  return [head, rule, ...body].map(line).join('\n');
}

import { mkdir, mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

/** A shop whose cart forgets to multiply by the quantity. */
const SAMPLE: Record<string, string> = {
  'README.md': `# Corner shop

A cart's total is each item's price times its quantity, in cents.
`,
  'src/cart.js': `export function total(items) {
  let cents = 0;
  for (const item of items) {
    cents += item.price;
  }
  return cents;
}
`,
  'src/checkout.js': `import { total } from './cart.js';

export function receipt(items) {
  return 'To pay: $' + (total(items) / 100).toFixed(2);
}
`,
  'package.json': `{ "name": "corner-shop", "private": true, "type": "module" }
`,
};

export const SAMPLE_PATHS = Object.keys(SAMPLE) as [string, ...string[]];

/** A line that differs from the sample's. */
export interface Change {
  path: string;
  line: number;
  before: string;
  after: string;
}

/** Writes the sample project into a new temporary folder, and gives its path. */
export async function copySample(): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), 'turnchart-demo-'));
  for (const [path, text] of Object.entries(SAMPLE)) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), text);
  }
  return folder;
}

export async function readLines(folder: string, path: string): Promise<string[]> {
  return (await readFile(join(folder, path), 'utf8')).split('\n');
}

/** Reads a copy back from the disk, and compares it with the sample line by line. */
export async function changesIn(folder: string): Promise<Change[]> {
  const changes: Change[] = [];
  for (const [path, text] of Object.entries(SAMPLE)) {
    const sample = text.split('\n');
    for (const [index, after] of (await readLines(folder, path)).entries()) {
      const before = sample[index] ?? '';
      if (after !== before) changes.push({ path, line: index + 1, before, after });
    }
  }
  return changes;
}

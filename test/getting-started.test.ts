import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterAll, afterEach, expect, test, vi } from 'vitest';

const blocksOf = (kind, page = 'docs/getting-started.md') =>
  Array.from(
    readFileSync(page, 'utf8').matchAll(new RegExp(`^\`{3}${kind}\n(.*?)^\`{3}`, 'gms')),
    ([, text]) => text,
  ).join('');
// Inside the package, so that the program finds its imports.
const scratch = mkdtempSync(resolve('dist-recipes-'));

afterAll(() => rmSync(scratch, { recursive: true }));
afterEach(() => vi.restoreAllMocks());

async function printedBy(name, code) {
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  writeFileSync(join(scratch, name), code);
  await import(join(scratch, name));
  return log.mock.calls.map(([line]) => `${line}\n`).join('');
}

test('the program of the first page prints what the page says', async () => {
  expect(await printedBy('sound.ts', blocksOf('ts'))).toBe(blocksOf('text'));
});

test('its check finds the bug that the page plants', async () => {
  const buggy = blocksOf('ts').replace("refund: 'refunded'", 'refund: {}');
  await expect(printedBy('buggy.ts', buggy)).rejects.toMatchObject({ invariant: 'pays once at most' });
});

test("the README's examples run as one program, and print what their comments say", async () => {
  const code = blocksOf('ts', 'README.md');
  const printed = await printedBy('readme.ts', `${code}await inspector.close();`);
  const promised = code.match(/(?<=^console\.log.*; \/\/ ).*/gm);
  expect(printed.split('\n').filter((line) => line && !line.startsWith('http://'))).toEqual(promised);
});

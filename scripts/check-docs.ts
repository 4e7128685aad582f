// Type-checks each TypeScript block of the docs against the built package, and follows each relative link.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

// Inside the package, so that a block can import it by name.
const SCRATCH = 'dist-docs';
/** The blocks of each of these add up to one program. */
const PROGRAMS = ['README.md', 'docs/getting-started.md'];
const pages = [
  'README.md',
  'CHANGELOG.md',
  'CONTRIBUTING.md',
  'examples/README.md',
  ...readdirSync('docs', { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

function writeBlocks(page: string): number {
  const text = readFileSync(page, 'utf8');
  const blocks = [...text.matchAll(/^```(tsx?)\n(.*?)^```/gms)];
  if (PROGRAMS.includes(page)) {
    writeFileSync(join(SCRATCH, `${basename(page)}.ts`), blocks.map(({ 2: code }) => code).join(''));
    return blocks.length;
  }
  for (const { 1: ending, 2: code, index } of blocks) {
    // Padded, so that an error's line number is the page's.
    const line = text.slice(0, index).split('\n').length;
    writeFileSync(
      join(SCRATCH, `${page.replaceAll('/', '-')}.${line}.${ending}`),
      `${'\n'.repeat(line)}${code}\nexport {};\n`,
    );
  }
  return blocks.length;
}

function anchorsOf(page: string): string[] {
  const headings = readFileSync(page, 'utf8').match(/(?<=^#+ ).*/gm) ?? [];
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

function brokenLinks(page: string): string[] {
  const links = readFileSync(page, 'utf8').match(/(?<=\]\()(?!https?:)[^)\s]+(?=\))/g) ?? [];
  return links.flatMap((link) => {
    const [file, anchor] = link.split('#');
    const target = file ? join(dirname(page), file) : page;
    return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor))
      ? []
      : [`${page}: the link ${link} leads nowhere`];
  });
}

rmSync(SCRATCH, { recursive: true, force: true });
mkdirSync(SCRATCH);
const count = pages.reduce((total, page) => total + writeBlocks(page), 0);
const compilerOptions = { noEmit: true, declaration: false, jsx: 'react-jsx', rootDir: '.' };
writeFileSync(
  join(SCRATCH, 'tsconfig.json'),
  JSON.stringify({ extends: '../tsconfig.json', compilerOptions, include: ['.'], exclude: [] }),
);
const { status } = spawnSync('tsc', ['-p', SCRATCH], { stdio: 'inherit' });
rmSync(SCRATCH, { recursive: true });
const broken = pages.flatMap(brokenLinks);
for (const problem of broken) console.error(problem);
console.log(`Checked ${count} code blocks and the links of ${pages.length} pages.`);
process.exitCode = status === 0 && broken.length === 0 ? 0 : 1;

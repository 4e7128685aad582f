import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { benchFolder, installed, manifestIn, rootFolder } from './install.ts';

const PAGE = join(rootFolder, 'docs', 'performance.md');

function conditions(rounds: number): string {
  const hardware = `${cpus()[0]?.model.trim()}, ${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GB`;
  const day = new Date().toISOString().slice(0, 10);
  return `Measured on ${day} with \`--rounds ${rounds}\`: Node ${process.versions.node}, ${process.platform} ${process.arch}, ${hardware}.`;
}

function versions(): string {
  const names = ['turnchart', ...Object.keys(manifestIn(benchFolder).dependencies)];
  return `${names.map((name) => `\`${name}\` ${manifestIn(installed(name)).version}`).join(', ')}.`;
}

function replaceSection(page: string, section: string, content: string): string {
  const [opening, closing] = [`<!-- bench:${section} -->`, `<!-- /bench:${section} -->`];
  const [from, to] = [page.indexOf(opening), page.indexOf(closing)];
  if (from < 0 || to < from) throw new Error(`${PAGE} has no ${opening} followed by ${closing}. Add the two lines.`);
  return `${page.slice(0, from)}${opening}\n\n${content}\n\n${page.slice(to)}`;
}

/** Puts a suite's tables between its markers in the page on performance. */
export function record(suite: string, tables: string, rounds: number): void {
  const page = replaceSection(readFileSync(PAGE, 'utf8'), suite, `${tables}\n\n${conditions(rounds)}`);
  writeFileSync(PAGE, replaceSection(page, 'versions', versions()));
}

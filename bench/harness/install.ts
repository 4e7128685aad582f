import { execSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const benchFolder = fileURLToPath(new URL('..', import.meta.url));
export const rootFolder = dirname(benchFolder);
export const installed = (name: string): string => join(benchFolder, 'node_modules', name);

interface Manifest {
  version: string;
  dependencies: Record<string, string>;
}

export const manifestIn = (folder: string): Manifest => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));

function run(command: string, cwd: string): void {
  console.error(`$ ${command}`);
  execSync(command, { cwd, stdio: ['ignore', process.stderr, process.stderr] });
}

/** Installs the peers, and puts the built package among them, where it shares their SDK, zod and XState. */
export function install({ build }: { build: boolean }): void {
  const isCurrent = ([name, version]: [string, string]): boolean =>
    existsSync(installed(name)) && manifestIn(installed(name)).version === version;
  if (!Object.entries(manifestIn(benchFolder).dependencies).every(isCurrent))
    run('npm ci --ignore-scripts', benchFolder);
  if (build) run('npm run build', rootFolder);

  const copy = installed('turnchart');
  rmSync(copy, { recursive: true, force: true });
  for (const part of ['package.json', 'dist']) cpSync(join(rootFolder, part), join(copy, part), { recursive: true });
  // A peer may bring another major version of one of our dependencies. The command needs tsx for our agent module.
  for (const name of [...Object.keys(manifestIn(rootFolder).dependencies), 'tsx']) {
    const link = join(copy, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(rootFolder, 'node_modules', name), link, 'junction');
  }
}

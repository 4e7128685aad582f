import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Store } from '../index.ts';
import { CommandError } from './exit.ts';

export function mustBeFile(path: string, what: string): void {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new CommandError(`there is no ${what} at ${resolve(path)}. Check the path.`);
  if (stats.isDirectory()) throw new CommandError(`${resolve(path)} is a folder. Name the ${what}'s file.`);
}

/** Imported late, since its driver is an optional peer. */
export async function openStore(path: string): Promise<Store> {
  return (await import('../sqlite/index.ts')).sqliteStore(path);
}

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

/** A folder that goes when the test ends. */
export function newFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'turnchart-store-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

export const newSqlitePath = () => join(newFolder(), 'store.db');

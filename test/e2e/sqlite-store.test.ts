import Database from 'libsql';
import { sqliteStore } from 'turnchart/sqlite';
import { describe, expect, test } from 'vitest';
import { newSqlitePath } from '../store/scratch.ts';
import { driverProcessSuite, record, spawnWriter } from '../store/shared-by-processes.ts';
import { upgradeSuite } from '../store/upgrade-suite.ts';

describe('processes that share SQLite', () => driverProcessSuite(newSqlitePath, sqliteStore));

upgradeSuite(
  'sqlite',
  (dump) => {
    const path = newSqlitePath();
    new Database(path).exec(`PRAGMA journal_mode = WAL; ${dump}`);
    return path;
  },
  sqliteStore,
);

test('a SQLite file that cannot grow fails the append by name, loses nothing and takes the next that fits', async () => {
  const path = newSqlitePath();
  const body = `
    await store.append('a', 0, [record(0)]);
    await store.append('a', 1, [record(1), record('x'.repeat(8e6))]).catch((error) => console.log(error.message));
    await store.append('a', 1, [record(2)]);`;
  const { lines, closed, go } = await spawnWriter(path, body, { limits: 'ulimit -f 2000;' });
  go();
  expect(await closed).toEqual([0, null]);
  expect(lines).toEqual([expect.stringContaining(`${path}": the disk`)]);
  expect(await sqliteStore(path).load('a')).toEqual([0, 2].map(record));
});

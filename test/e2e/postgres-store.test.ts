import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import pg from 'pg';
import { postgresStore } from 'turnchart/postgres';
import { sqliteStore } from 'turnchart/sqlite';
import { storeConformance } from 'turnchart/testing';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { startPostgres, type TestPostgres } from '../support/postgres.ts';

let server: TestPostgres;
const pools: pg.Pool[] = [];
const folder = mkdtempSync(join(tmpdir(), 'turnchart-stores-'));
beforeAll(async () => {
  server = await startPostgres();
});
afterEach(() => Promise.all(pools.splice(0).map((pool) => pool.end())));
afterAll(async () => {
  await server?.stop();
  rmSync(folder, { recursive: true });
});

const record = (text) => ({ v: 1, type: 'note', status: 'idle' as const, text });

function connect(connectionString, options = '') {
  const pool = new pg.Pool({ connectionString, options });
  pools.push(pool);
  return { pool, store: postgresStore(pool), url: connectionString };
}

describe.each([
  ['default settings', '', ''],
  [
    'serializable transactions and a linguistic collation',
    "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'",
    '-c default_transaction_isolation=serializable',
  ],
])('postgresStore with %s', (_, clauses, options) => {
  const makeStore = async () => connect(await server.createDatabase(clauses), options).store;
  for (const { name, run } of storeConformance(makeStore)) test(name, run);

  test('twenty stores set up one database at once', async () => {
    const url = await server.createDatabase(clauses);
    const stores = Array.from({ length: 20 }, () => connect(url, options).store);
    await Promise.all(stores.map((store, index) => store.append(`c${index}`, 0, [record(index)])));
    expect(await stores[0].list()).toHaveLength(20);
  });
});

describe('postgresStore', () => {
  test('makes one query per append', async () => {
    const { pool, store } = connect(await server.createDatabase());
    await store.list();
    const query = vi.spyOn(pool, 'query');
    await store.append('a', 0, [0, 1].map(record));
    await store.append('a', 2, [2, 3].map(record));
    await store.append('a', 4, []);
    expect(query).toHaveBeenCalledTimes(3);
  });

  test('tells a role without CREATE what to do, and works once that is done', async () => {
    const admin = connect(await server.createDatabase());
    await admin.pool.query('CREATE ROLE app; REVOKE CREATE ON SCHEMA public FROM PUBLIC');
    const { store } = connect(admin.url, '-c role=app');
    await expect(store.load('a')).rejects.toThrow('this role may not create them');
    await admin.store.list();
    await admin.pool.query('GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO app');
    await store.append('a', 0, [record(0)]);
    await store.append('a', 1, [record(1)]);
    expect(await store.load('a')).toHaveLength(2);
    await store.delete('a');
    expect(await store.list()).toEqual([]);
  });

  test.each([false, true])('keeps every append across a restart (crash: %s)', async (crash) => {
    const { store } = connect(await server.createDatabase(), '-c synchronous_commit=off');
    for (let length = 0; length < 50; length++) await store.append('a', length, [record(length)]);
    await server.restart({
      crash,
      whileDown: () => expect(store.load('a')).rejects.toThrow('Cannot load conversation "a" in the PostgreSQL store'),
    });
    await store.append('a', 50, [record(50)]);
    expect(await store.load('a')).toHaveLength(51);
  });

  test('reports a gap, a newer schema, a narrow encoding, a bad id and a missing pool', async () => {
    const { pool, store, url } = connect(await server.createDatabase());
    await store.append('a', 0, [0, 1].map(record));
    await pool.query('DELETE FROM turnchart_records WHERE position = 1; UPDATE turnchart_schema SET version = 2');
    await expect(store.load('a')).rejects.toThrow('record 1 is missing');
    await expect(connect(url).store.list()).rejects.toThrow('schema version 2');
    const latin = connect(await server.createDatabase("TEMPLATE template0 ENCODING 'LATIN1'"));
    await expect(latin.store.list()).rejects.toThrow('encoding is LATIN1');
    await expect(store.load('a\ud800')).rejects.toThrow('lone surrogate');
    expect(() => postgresStore(url)).toThrow('needs a Pool');
  });
});

/** Runs `body` in a process of its own, with `store` opened only when `go` is called. */
async function spawnWriter(open, target, body, limits = '') {
  const script = `
    import pg from 'pg';
    import { postgresStore } from './src/postgres/index.ts';
    import { sqliteStore } from './src/sqlite/index.ts';
    const [, target] = process.argv;
    const record = (text) => ({ v: 1, type: 'note', status: 'idle', text });
    console.log('ready');
    for await (const _ of process.stdin);
    const store = ${open};
    ${body}`;
  const node = [process.execPath, '--import', 'tsx', '--input-type=module', '-e', script, target];
  const child = spawn('sh', ['-c', `${limits} exec "$@"`, 'sh', ...node], { stdio: ['pipe', 'pipe', 'inherit'] });
  onTestFinished(() => void child.kill('SIGKILL'));
  const closed = once(child, 'close');
  const output = createInterface(child.stdout);
  await Promise.race([once(output, 'line'), closed]);
  const lines = [];
  output.on('line', (line) => lines.push(line));
  return { child, lines, closed, go: () => child.stdin.end() };
}

const OPEN_SQLITE = 'sqliteStore(target)';

describe.each([
  {
    name: 'SQLite',
    open: OPEN_SQLITE,
    create: async () => join(mkdtempSync(join(folder, 'db-')), 'store.db'),
    read: (target) => sqliteStore(target),
  },
  {
    name: 'PostgreSQL',
    open: 'postgresStore(new pg.Pool({ connectionString: target, allowExitOnIdle: true }))',
    create: () => server.createDatabase(),
    read: (target) => connect(target).store,
  },
])('processes that share $name', ({ open, create, read }) => {
  test('start together on an empty database, and each position has exactly one winner', async () => {
    const target = await create();
    const body = `
      for (let length = 0; length < 400; length += 2) {
        await store.append('a', length, [record(process.pid), record(process.pid)]).then(
          () => console.log(String(length)),
          (error) => { if (error.name !== 'StoreConflictError') throw error; },
        );
        await store.load('a');
      }`;
    const writers = await Promise.all(Array.from({ length: 4 }, () => spawnWriter(open, target, body)));
    for (const writer of writers) writer.go();
    for (const writer of writers) expect(await writer.closed).toEqual([0, null]);
    const wins = writers.flatMap(({ child, lines }) => lines.map((line) => [Number(line), child.pid]));
    const expected = wins.sort(([a], [b]) => a - b).flatMap(([, pid]) => [record(pid), record(pid)]);
    expect(expected).toHaveLength(400);
    expect(await read(target).load('a')).toEqual(expected);
  });

  test('lose no acknowledged append to SIGKILL, and leave none in part', async () => {
    const target = await create();
    const body = `
      for (let length = 0; ; length += 3) {
        await store.append(String(process.pid), length, [0, 1, 2].map(record));
        console.log(String(length + 3));
      }`;
    for (let round = 0; round < 3; round++) {
      const { child, lines, closed, go } = await spawnWriter(open, target, body);
      go();
      await vi.waitUntil(() => lines.length > 10, { timeout: 60_000, interval: 5 });
      child.kill('SIGKILL');
      await closed;
      const { length } = await read(target).load(String(child.pid));
      expect(length).toBeGreaterThanOrEqual(Number(lines.at(-1)));
      expect(length % 3).toBe(0);
    }
  });
});

test('a SQLite file that cannot grow fails the append by name, loses nothing and takes the next that fits', async () => {
  const path = join(folder, 'full.db');
  const body = `
    await store.append('a', 0, [record(0)]);
    await store.append('a', 1, [record(1), record('x'.repeat(8e6))]).catch((error) => console.log(error.message));
    await store.append('a', 1, [record(2)]);`;
  const { lines, closed, go } = await spawnWriter(OPEN_SQLITE, path, body, 'ulimit -f 2000;');
  go();
  expect(await closed).toEqual([0, null]);
  expect(lines).toEqual([expect.stringContaining(`${path}": the disk`)]);
  expect(await sqliteStore(path).load('a')).toEqual([0, 2].map(record));
});

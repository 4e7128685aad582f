import pg from 'pg';
import { postgresStore } from 'turnchart/postgres';
import { storeConformance } from 'turnchart/testing';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { startPostgres, type TestPostgres } from '../../examples/temporal/servers/postgres.ts';
import { driverProcessSuite, record } from '../store/shared-by-processes.ts';

let server: TestPostgres;
const pools: pg.Pool[] = [];
beforeAll(async () => {
  server = await startPostgres();
});
afterEach(() => Promise.all(pools.splice(0).map((pool) => pool.end())));
afterAll(() => server?.stop());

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
    for (const length of [0, 1]) await store.append('a', length, [record(length)]);
    await pool.query('DELETE FROM turnchart_records WHERE position = 1; UPDATE turnchart_schema SET version = 3');
    await expect(store.load('a')).rejects.toThrow('record 1 is missing');
    await expect(connect(url).store.list()).rejects.toThrow('schema version 3');
    const latin = connect(await server.createDatabase("TEMPLATE template0 ENCODING 'LATIN1'"));
    await expect(latin.store.list()).rejects.toThrow('encoding is LATIN1');
    await expect(store.load('a\ud800')).rejects.toThrow('lone surrogate');
    expect(() => postgresStore(url)).toThrow('needs a Pool');
  });
});

describe('processes that share PostgreSQL', () =>
  driverProcessSuite(
    () => server.createDatabase(),
    (url) => connect(url).store,
  ));

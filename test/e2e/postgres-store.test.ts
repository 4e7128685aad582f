import { readFileSync } from 'node:fs';
import pg from 'pg';
import { postgresStore } from 'turnchart/postgres';
import { storeConformance } from 'turnchart/testing';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { startPostgres, type TestPostgres } from '../../examples/temporal/servers/postgres.ts';
import { turnchart } from '../cli/child.ts';
import { driverProcessSuite, record } from '../store/shared-by-processes.ts';
import { upgradeSuite } from '../store/upgrade-suite.ts';
import { scripted } from '../support/agent.ts';
import { shows } from '../visualize/inspecting.ts';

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

async function restore(dump, clauses = '') {
  const { pool, url } = connect(await server.createDatabase(clauses));
  await pool.query(dump);
  return url;
}
const RELEASED = readFileSync(new URL('../fixtures/tables-v1.postgres.sql', import.meta.url), 'utf8');

upgradeSuite('postgres', restore, (url) => connect(url).store);

test('turnchart inspect follows a PostgreSQL store, and adds no tables to a database that has none', async () => {
  const { pool, store, url } = connect(await server.createDatabase());
  expect((await turnchart(['inspect', url]).ended).stderr).toContain('holds no conversations');
  expect((await pool.query("SELECT FROM pg_tables WHERE tablename LIKE 'turnchart%'")).rows).toEqual([]);
  const { agent } = scripted(['First answer', 'Second answer'], { store });
  await agent.run('One', { conversationId: 'c' });
  const inspector = turnchart(['inspect', url]);
  await shows(inspector, 'First answer');
  await agent.run('Two', { conversationId: 'c' });
  await shows(inspector, 'Second answer');
});

describe.each([
  ['default settings', '', ''],
  [
    'serializable transactions and a linguistic collation',
    "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'",
    '-c default_transaction_isolation=serializable',
  ],
])('postgresStore with %s', (_, clauses, options) => {
  let url: string | undefined;
  let schemas = 0;
  async function makeStore() {
    url ??= await server.createDatabase(clauses);
    const { pool, store } = connect(url, `${options} -c search_path=case_${++schemas}`);
    await pool.query(`CREATE SCHEMA case_${schemas}`);
    return store;
  }
  for (const { name, run } of storeConformance(makeStore)) test(name, run);

  test('twenty stores set up one database at once', async () => {
    const url = await server.createDatabase(clauses);
    const stores = Array.from({ length: 20 }, () => connect(url, options).store);
    await Promise.all(stores.map((store, index) => store.append(`c${index}`, 0, [record(index)])));
    expect(await stores[0].list()).toHaveLength(20);
  });

  test('twenty stores upgrade released tables at once', async () => {
    const url = await restore(RELEASED, clauses);
    const lists = await Promise.all(Array.from({ length: 20 }, () => connect(url, options).store.list()));
    expect(lists.map(({ length }) => length)).toEqual(Array(20).fill(3));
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

  test('joins the calls of many conversations into a few queries', async () => {
    const { pool, store } = connect(await server.createDatabase());
    await store.list();
    const query = vi.spyOn(pool, 'query');
    const ids = Array.from({ length: 200 }, (_, n) => `c${n}`);
    await Promise.all(ids.map((id) => store.append(id, 0, [record(id)])));
    expect(await Promise.all(ids.map((id) => store.load(id)))).toEqual(ids.map((id) => [record(id)]));
    expect(query).toHaveBeenCalledTimes(2);
  });

  test('lets neither a locked nor a refused conversation hold up the others of its batch', async () => {
    const { pool, store } = connect(await server.createDatabase());
    const ids = ['fine', 'locked', 'refused'];
    for (const id of ids) await store.append(id, 0, [record(0)]);
    await pool.query("ALTER TABLE turnchart_conversations ADD CHECK (id <> 'refused' OR length < 2)");
    const admin = await pool.connect();
    await admin.query("BEGIN; SELECT FROM turnchart_conversations WHERE id = 'locked' FOR UPDATE");
    const [fine, locked, refused] = ids.map((id) => store.append(id, 1, [record(1)]));
    await Promise.all([fine, expect(refused).rejects.toThrow('violates check constraint')]);
    await admin.query('COMMIT').finally(() => admin.release());
    await locked;
  });

  test('tells a role that may not upgrade released tables what to do', async () => {
    const admin = connect(await restore(RELEASED));
    await admin.pool.query('CREATE ROLE old; GRANT ALL ON ALL TABLES IN SCHEMA public TO old');
    await expect(connect(admin.url, '-c role=old').store.list()).rejects.toThrow('this role may not upgrade them');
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
    await store.post('a', { key: 'k' });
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

  test('a load from the end of a log fetches no record, however many the last append wrote', async () => {
    const { pool, store } = connect(await server.createDatabase());
    await store.append('a', 0, [record(0), record(1), record(2)]);
    const query = vi.spyOn(pool, 'query');
    expect(await store.load('a', 3)).toEqual([]);
    expect((await query.mock.results[0].value).rows).toMatchObject([{ record: null }]);
    expect(await store.load('a', 2)).toEqual([record(2)]);
  });

  test('a load among long logs is planned as too cheap to compile', async () => {
    const { pool, store } = connect(await server.createDatabase());
    await store.append('a', 0, [record(0)]);
    await pool.query(`
      INSERT INTO turnchart_records SELECT 'a', generate_series(1, 19999), record FROM turnchart_records;
      UPDATE turnchart_conversations SET length = 20000;
      ANALYZE`);
    const query = vi.spyOn(pool, 'query');
    expect(await store.load('a', 19_999)).toHaveLength(1);
    const [text, values] = query.mock.calls[0];
    const [{ Plan }] = (await pool.query(`EXPLAIN (FORMAT JSON) ${text}`, values)).rows[0]['QUERY PLAN'];
    expect(Plan['Total Cost']).toBeLessThan(Number((await pool.query('SHOW jit_above_cost')).rows[0].jit_above_cost));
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

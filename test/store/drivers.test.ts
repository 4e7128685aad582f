import { copyFileSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'libsql';
import { sqliteStore } from 'turnchart/sqlite';
import { storeConformance } from 'turnchart/testing';
import { afterAll, describe, expect, test } from 'vitest';
import { memoryStore } from '../../src/store/memory.ts';

const folder = mkdtempSync(join(tmpdir(), 'turnchart-sqlite-'));
afterAll(() => rmSync(folder, { recursive: true }));
let files = 0;
const newPath = () => join(folder, `${++files}.db`);
const record = (text) => ({ v: 1, type: 'note', status: 'idle' as const, text });

describe.each([
  ['memoryStore', memoryStore],
  ['sqliteStore', () => sqliteStore(newPath())],
])('%s', (_, makeStore) => {
  for (const { name, run } of storeConformance(makeStore)) test(name, run);

  test('a log under .turnchart/ is listed only by that prefix', async () => {
    const store = makeStore();
    for (const id of ['.a', '.turnchart/staged/1']) await store.append(id, 0, [record(1)]);
    for (const filter of [undefined, { status: 'idle' }, { prefix: '.' }])
      expect(await store.list(filter)).toMatchObject([{ id: '.a', status: 'idle' }]);
    expect(await store.list({ prefix: '.turnchart/' })).toMatchObject([{ id: '.turnchart/staged/1', status: 'idle' }]);
  });

  test('an id that a database would alter is refused by every method', async () => {
    const store = makeStore();
    for (const [id, message] of [
      ['a\0b', 'NUL'],
      ['a\ud800', 'lone surrogate'],
      ['a'.repeat(513), '512 characters'],
      [7, 'must be a string'],
    ]) {
      await expect(store.load(id)).rejects.toThrow(message);
      await expect(store.append(id, 0, [record(1)])).rejects.toThrow(message);
      await expect(store.list({ prefix: id })).rejects.toThrow(message);
      await expect(store.delete(id)).rejects.toThrow(message);
    }
    await expect(store.load('')).rejects.toThrow('cannot be empty');
    await expect(store.append('a', Number.NaN, [])).rejects.toThrow('count of records');
  });
});

describe('a SQLite file', () => {
  async function threeRecords() {
    const path = newPath();
    const store = sqliteStore(path);
    await store.append('a', 0, [0, 1, 2].map(record));
    return { path, store, other: new Database(path) };
  }

  test('is private, and whole without its WAL once closed', async () => {
    const { path, store } = await threeRecords();
    store.close();
    store.close();
    await expect(store.load('a')).rejects.toThrow(`${path}": it is closed`);
    expect(statSync(path).mode & 0o077).toBe(0);
    copyFileSync(path, `${path}.copy`);
    expect(await sqliteStore(`${path}.copy`).load('a')).toEqual([0, 1, 2].map(record));
  });

  test("keeps an application's own tables and version", async () => {
    const path = newPath();
    const own = new Database(path);
    own.exec("CREATE TABLE records (a); INSERT INTO records VALUES ('mine'); PRAGMA user_version = 9");
    await sqliteStore(path).append('a', 0, [record(0)]);
    expect(own.prepare('SELECT * FROM records, pragma_user_version, pragma_journal_mode').all()).toEqual([
      { a: 'mine', user_version: 9, journal_mode: 'wal' },
    ]);
  });

  test('opens, reads and checks a length under a write lock, and an append waits without blocking', async () => {
    const { path, other } = await threeRecords();
    other.exec('BEGIN IMMEDIATE');
    const store = sqliteStore(path);
    await store.append('a', 3, []);
    const append = store.append('a', 3, [record(3)]);
    expect(await store.load('a')).toHaveLength(3);
    other.exec('COMMIT');
    await append;
    expect(await store.load('a')).toHaveLength(4);
  });

  test('rolls back an append whose second row fails', async () => {
    const { store, other } = await threeRecords();
    other.exec(`CREATE TRIGGER fault BEFORE INSERT ON turnchart_records WHEN new.position = 4
      BEGIN SELECT RAISE(ABORT, 'planted'); END`);
    await expect(store.append('a', 3, [3, 4].map(record))).rejects.toThrow('planted');
    await store.append('a', 3, [record('next')]);
    expect(await store.load('a')).toEqual([0, 1, 2, 'next'].map(record));
  });

  test.each([
    ['DELETE FROM turnchart_records WHERE position = 1', 'record 1 is missing'],
    ['DELETE FROM turnchart_records WHERE position = 2', 'record 2 is missing'],
    ['DELETE FROM turnchart_records', 'record 0 is missing'],
    ['DELETE FROM turnchart_conversations', 'its records disagree with its length'],
    ['UPDATE turnchart_conversations SET length = 2', 'its records disagree with its length'],
    ["UPDATE turnchart_records SET record = '{' WHERE position = 1", 'record 1 is unreadable'],
    ["UPDATE turnchart_records SET record = 'null' WHERE position = 1", 'record 1 is unreadable'],
    ["UPDATE turnchart_records SET record = ''", 'record 0 is unreadable'],
    ["UPDATE turnchart_records SET record = replace(record, 'note', x'FF')", 'record 0 is unreadable'],
  ])('reports the damage from %s, and the conversation can still be deleted', async (sql, fault) => {
    const { path, store, other } = await threeRecords();
    other.exec(sql);
    await expect(store.load('a')).rejects.toThrow(`"a" in the SQLite store "${path}": its log is damaged: ${fault}`);
    await store.delete('a');
    expect(await store.load('a')).toEqual([]);
  });

  test('with a newer schema is refused', async () => {
    const { path, other } = await threeRecords();
    other.exec('UPDATE turnchart_schema SET version = 3');
    expect(() => sqliteStore(path)).toThrow(`${path}": its tables have schema version 3`);
  });

  test('that cannot be used is named with the reason, and left as it was', async () => {
    const [text, utf16, cut] = [newPath(), newPath(), newPath()];
    writeFileSync(text, 'my notes');
    new Database(utf16).exec("PRAGMA encoding = 'UTF-16le'; CREATE TABLE mine (a)");
    const { path, store } = await threeRecords();
    store.close();
    writeFileSync(cut, readFileSync(path).subarray(0, 5000));
    for (const [bad, reason] of [
      [join(folder, 'missing', 'a.db'), 'its folder does not exist'],
      [folder, 'it is not a file'],
      [text, 'the file is not a SQLite database'],
      [utf16, 'its encoding is UTF-16le'],
      [cut, 'the file is damaged'],
    ]) {
      expect(() => sqliteStore(bad)).toThrow(`Cannot open the SQLite store "${bad}": ${reason}`);
    }
    expect(readFileSync(text, 'utf8')).toBe('my notes');
    for (const none of ['', ':memory:', undefined]) expect(() => sqliteStore(none)).toThrow('use memoryStore()');
  });
});

import { withCheckedArguments } from '../store/arguments.ts';
import { type ConversationStatus, type Store, StoreConflictError } from '../store/store.ts';
import { type LogRow, readLog } from '../store/tables.ts';
import { DatabaseFile } from './database-file.ts';
import { setUpSchema } from './schema.ts';

/** A store in a SQLite file. */
export interface SqliteStore extends Store {
  /**
   * Closes the store. Nothing is lost without it: an append is on disk when it resolves. libsql frees the file's
   * handles only at a later garbage collection, so open one store per process, not one per request.
   */
  close(): void;
}

// Text is read as bytes, because libsql aborts the whole process on a damaged cell that is not UTF-8.
const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

const LOAD = `
  SELECT position, CAST(record AS BLOB) AS record FROM turnchart_records WHERE conversation_id = ?1
  UNION ALL SELECT length, NULL FROM turnchart_conversations WHERE id = ?1
  ORDER BY position`;

// A log of another origin has no length that an append could expect.
const LENGTH = `
  SELECT iif(?2 = '' OR origin IN ('', ?2), length, -1) AS length FROM turnchart_conversations WHERE id = ?1`;

const SET_LENGTH = `
  INSERT INTO turnchart_conversations VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET status = ?2, length = ?3`;

// LIKE would ignore case and the index. No UTF-8 holds the byte FF, so it bounds every id with the prefix.
const LIST = `
  SELECT CAST(id AS BLOB) AS id, CAST(status AS BLOB) AS status FROM turnchart_conversations AS c
  WHERE c.id >= ?1 AND c.id < ?1 || x'FF'`;

/**
 * Opens or creates a store in the SQLite file at `path`, which several processes on one machine can share.
 * It adds tables named `turnchart_*` beside any others, and puts the file in WAL mode. Needs the `libsql` package.
 */
export function sqliteStore(path: string): SqliteStore {
  if (!path || path === ':memory:') {
    throw new TypeError(
      `sqliteStore needs a file's path, not ${JSON.stringify(path)}. For no file, use memoryStore().`,
    );
  }
  const file = new DatabaseFile(path, setUpSchema);

  const checkLength = (id: string, expectedLength: number, origin: string): void => {
    const [row] = file.all<{ length: number }>(LENGTH, id, origin);
    if ((row?.length ?? 0) !== expectedLength) throw new StoreConflictError(id, expectedLength);
  };

  const store = withCheckedArguments({
    load: (id) =>
      file.attempt(`load conversation ${JSON.stringify(id)}`, () =>
        readLog(file.all<LogRow<ArrayBuffer>>(LOAD, id), (bytes) => utf8.decode(bytes)),
      ),

    append(id, expectedLength, records, origin = '') {
      const status = records.at(-1)?.status;
      const lines = records.map((record) => JSON.stringify(record));
      return file.attempt(`append to conversation ${JSON.stringify(id)}`, () => {
        if (lines.length === 0) return checkLength(id, expectedLength, origin);
        file.transaction(() => {
          checkLength(id, expectedLength, origin);
          const length = expectedLength + lines.length;
          file.run(SET_LENGTH, id, String(status), length, origin);
          for (const [index, line] of lines.entries()) {
            file.run('INSERT INTO turnchart_records VALUES (?, ?, ?)', id, expectedLength + index, line);
          }
        });
      });
    },

    list: ({ status, prefix = '' } = {}) =>
      file.attempt('list conversations', () => {
        const [condition, values] = status === undefined ? ['', []] : ['AND c.status = ?2', [status]];
        return file
          .all<Record<'id' | 'status', ArrayBuffer>>(`${LIST} ${condition} ORDER BY c.id`, prefix, ...values)
          .map((row) => ({ id: utf8.decode(row.id), status: utf8.decode(row.status) as ConversationStatus }));
      }),

    delete: (id) =>
      file.attempt(`delete conversation ${JSON.stringify(id)}`, () =>
        file.transaction(() => {
          file.run('DELETE FROM turnchart_records WHERE conversation_id = ?', id);
          file.run('DELETE FROM turnchart_conversations WHERE id = ?', id);
        }),
      ),
  });
  return { ...store, close: () => file.close() };
}

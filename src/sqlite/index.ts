import { withCheckedArguments } from '../store/driver/arguments.ts';
import { type LogRow, parseRows } from '../store/driver/tables.ts';
import { type ConversationStatus, type Store, StoreConflictError } from '../store/store.ts';
import { DatabaseFile } from './database-file.ts';
import { setUpSchema } from './schema.ts';
import { listQuery, SQL } from './statements.ts';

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

const decode = (bytes: ArrayBuffer): string => utf8.decode(bytes);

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

  const attempt = <Result>(action: string, id: string, work: () => Result): Promise<Result> =>
    file.attempt(`${action} conversation ${JSON.stringify(id)}`, work);

  const store = withCheckedArguments({
    load: (id, from = 0) =>
      attempt('load', id, () => parseRows(file.all<LogRow<ArrayBuffer>>(SQL.load, id, from), from, decode)),

    append(id, expectedLength, records, origin = '', lease = undefined) {
      const status = records.at(-1)?.status;
      const lines = records.map((record) => JSON.stringify(record));
      const check = (ifLapsed: boolean): void => {
        const [row] = file.all<{ length: number }>(SQL.length, id, origin, Number(ifLapsed));
        if ((row?.length ?? 0) !== expectedLength) throw new StoreConflictError(id, expectedLength);
      };
      return attempt('append to', id, () => {
        if (lines.length === 0) return check(false);
        file.transaction(() => {
          check(lease?.ifLapsed === true);
          file.run(SQL.setLength, id, String(status), expectedLength + lines.length, origin, lease?.ms ?? null);
          for (const [index, line] of lines.entries()) file.run(SQL.addRecord, id, expectedLength + index, line);
        });
      });
    },

    renew: (leases) =>
      file.attempt('renew leases', () =>
        file.transaction(() => {
          for (const { id, length, ms } of leases) file.run(SQL.renew, id, length, ms);
        }),
      ),

    poll: (ids) =>
      file.attempt('poll conversations', () =>
        JSON.parse(decode(file.all<{ json: ArrayBuffer }>(SQL.poll, JSON.stringify(ids))[0]?.json as ArrayBuffer)),
      ),

    post(id, message) {
      const line = JSON.stringify(message);
      return attempt('post to', id, () => file.transaction(() => file.run(SQL.post, id, message.key, line)));
    },

    read: (id, keys) =>
      attempt('read the inbox of', id, () =>
        file
          .all<{ message: ArrayBuffer }>(SQL.read, id, JSON.stringify(keys))
          .map(({ message }) => JSON.parse(decode(message))),
      ),

    discard: (id, keys) =>
      attempt('clear the inbox of', id, () => file.transaction(() => file.run(SQL.discard, id, JSON.stringify(keys)))),

    list: (filter, showsHidden) =>
      file.attempt('list conversations', () => {
        const { order, after } = filter;
        if (order === 'recent' && after && file.all(SQL.length, after, '', 0).length === 0) return undefined;
        return file
          .all<{ id: ArrayBuffer; status: ArrayBuffer; updatedAt: number }>(...listQuery(filter, showsHidden))
          .map((row) => ({ ...row, id: decode(row.id), status: decode(row.status) as ConversationStatus }));
      }),

    delete: (id) =>
      attempt('delete', id, () =>
        file.transaction(() => {
          for (const statement of SQL.delete) file.run(statement, id);
        }),
      ),
  });
  return { ...store, close: () => file.close() };
}

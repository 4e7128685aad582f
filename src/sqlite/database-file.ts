import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'libsql';
import { StoreConflictError } from '../store/store.ts';

const LOCK_WAIT_MS = 15_000;

const EXPLANATIONS: Record<string, string> = {
  ENOENT: 'its folder does not exist. Create the folder first.',
  SQLITE_NOTADB: 'the file is not a SQLite database. Choose another path.',
  SQLITE_CORRUPT: 'the file is damaged. Restore it from a backup.',
  SQLITE_FULL: 'the disk is full. Free some space and try again.',
  SQLITE_IOERR: 'the disk failed a read or a write. Check its free space, quota and health.',
  SQLITE_READONLY: 'it is read-only. Allow writing to the file and its folder.',
  SQLITE_BUSY: `another connection kept it locked for ${LOCK_WAIT_MS / 1000} seconds. End that transaction and try again.`,
};

/** Node's code for an error, or SQLite's without its refinement: SQLITE_BUSY for SQLITE_BUSY_RECOVERY. */
function codeOf(error: unknown): string {
  return String((error as { code?: unknown }).code)
    .split('_', 2)
    .join('_');
}

/** A connection that waits for other writers, and whose errors name its file. */
export class DatabaseFile {
  readonly #path: string;
  readonly #statements = new Map<string, Database.Statement<unknown[]>>();
  #connection: Database.Database | undefined;

  /** Opens the file and runs `setUp`, again for as long as another process holds a lock. */
  constructor(path: string, setUp: (file: DatabaseFile) => void) {
    // libsql would take "http://..." for a server, and "" for a database that vanishes.
    this.#path = resolve(path);
    const deadline = performance.now() + LOCK_WAIT_MS;
    for (;;) {
      try {
        this.#connection ??= this.#connect();
        setUp(this);
        return;
      } catch (error) {
        if (!mayWait(error, deadline)) {
          this.#connection?.close();
          throw this.#explain('open', error);
        }
        // SQLite's own busy timeout does not cover the switch to WAL.
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pauseMs());
      }
    }
  }

  /** Runs `work`, waiting for a lock on a timer: SQLite's own wait would freeze the event loop. */
  async attempt<Result>(action: string, work: () => Result): Promise<Result> {
    const deadline = performance.now() + LOCK_WAIT_MS;
    for (;;) {
      try {
        return work();
      } catch (error) {
        if (error instanceof StoreConflictError) throw error;
        if (!mayWait(error, deadline)) throw this.#explain(`${action} in`, error);
        await sleep(pauseMs());
      }
    }
  }

  /** Runs `work` under the write lock. libsql's `transaction` hides a full disk behind its failed rollback. */
  transaction(work: () => void): void {
    this.exec('BEGIN IMMEDIATE');
    try {
      work();
      this.exec('COMMIT');
    } finally {
      if (this.#open().inTransaction) this.exec('ROLLBACK');
    }
  }

  exec(sql: string): void {
    this.#open().exec(sql);
  }

  run(sql: string, ...values: (string | number | null)[]): void {
    this.#prepare(sql).run(values);
  }

  all<Row>(sql: string, ...values: (string | number | null)[]): Row[] {
    return this.#prepare(sql).all(values) as Row[];
  }

  close(): void {
    const connection = this.#connection;
    this.#connection = undefined;
    this.#statements.clear();
    try {
      // libsql lets go of the file, and so empties the WAL into it, only once its statements are garbage-collected.
      connection?.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    } catch (error) {
      throw this.#explain('checkpoint', error);
    } finally {
      connection?.close();
    }
  }

  #connect(): Database.Database {
    try {
      // Conversations are private. "wx" never opens an existing file, whose locks this process would lose on closing it.
      writeFileSync(this.#path, '', { flag: 'wx', mode: 0o600 });
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
    }
    try {
      return new Database(this.#path);
    } catch (cause) {
      throw new Error('it is not a file that this user can read and write. Check the path.', { cause });
    }
  }

  #open(): Database.Database {
    if (!this.#connection) throw new Error('it is closed. Call close() only after the last Exchange has settled.');
    return this.#connection;
  }

  #prepare(sql: string): Database.Statement<unknown[]> {
    const statement = this.#statements.get(sql) ?? this.#open().prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  #explain(action: string, cause: unknown): Error {
    const reason = EXPLANATIONS[codeOf(cause)] ?? (cause as Error).message;
    return new Error(`Cannot ${action} the SQLite store ${JSON.stringify(this.#path)}: ${reason}`, { cause });
  }
}

function mayWait(error: unknown, deadline: number): boolean {
  return codeOf(error) === 'SQLITE_BUSY' && performance.now() < deadline;
}

/** Random, so that writers that collided do not collide again. */
function pauseMs(): number {
  return 1 + Math.random() * 9;
}

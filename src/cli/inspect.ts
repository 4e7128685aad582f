import { createReadStream } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { readTrace, type Trace } from '../../visualize/index.ts';
import type { Store } from '../index.ts';
import { messageOf } from '../thrown.ts';
import { readArguments } from './arguments.ts';
import { CommandError, EXIT, usageError } from './exit.ts';
import { mustBeFile, openStore } from './files.ts';
import { openInspector, readPort, serveUntil } from './inspector.ts';
import { untilStopped } from './process.ts';

const SQLITE_HEADER = 'SQLite format 3\0';
const POSTGRES_URL = /^postgres(ql)?:\/\//;

export async function inspect(args: string[]): Promise<number> {
  const { values, operand: source } = readArguments(args, {
    conversation: { type: 'string' },
    port: { type: 'string' },
  });
  const { conversation: conversationId } = values;
  const port = readPort(values.port);
  if (source === undefined) throw usageError('Name a trace file, a SQLite store or a postgres:// address.');
  const store = POSTGRES_URL.test(source) ? await postgresAt(source) : await sqliteAt(source);
  if (!store && conversationId !== undefined)
    throw usageError(`${source} is not a SQLite store. For a trace file, leave out --conversation.`);
  if (store && conversationId !== undefined && !(await store.poll([conversationId]))[0]?.length)
    throw usageError(
      `The store holds no conversation ${JSON.stringify(conversationId)}. Leave out --conversation to see them all.`,
    );
  const trace = store ? undefined : await savedTrace(source);
  const signal = untilStopped();
  await openInspector({ port, trace, store, conversationId });
  await serveUntil(signal);
  return EXIT.ok;
}

async function savedTrace(file: string): Promise<Trace> {
  try {
    return readTrace(await readFile(file, 'utf8'));
  } catch (error) {
    throw new CommandError(`could not open ${file}. ${messageOf(error)}`);
  }
}

/** Gives nothing if the file is no SQLite database. */
async function sqliteAt(file: string): Promise<Store | undefined> {
  mustBeFile(file, 'trace or store');
  if ((await text(createReadStream(file, { end: SQLITE_HEADER.length - 1 }))) !== SQLITE_HEADER) return undefined;
  if (await hasStoreTables(file)) return openStore(file);
  throw new CommandError(`${file} holds no conversations.`);
}

/** No error quotes the address, which may hold a password. */
async function postgresAt(connectionString: string): Promise<Store> {
  const { Pool } = await import('pg').catch(() => {
    throw new CommandError('a PostgreSQL store needs the pg package. Run `npm install pg`.');
  });
  const pool = new Pool({ connectionString, max: 2, connectionTimeoutMillis: 10_000 });
  const store = (await import('../postgres/index.ts')).postgresStore(pool);
  const { rows } = await pool.query("SELECT to_regclass('turnchart_schema') AS found").catch((error) => {
    throw new CommandError(`could not open the database: ${error.message || error.code}`);
  });
  if (rows[0]?.found) return store;
  throw new CommandError('that database holds no conversations. Check its name and its search path.');
}

/** Opening a store adds its tables, which looking at some other database must not do. */
async function hasStoreTables(file: string): Promise<boolean> {
  const { default: Database } = await import('libsql');
  const database = new Database(resolve(file));
  try {
    return database.prepare("SELECT 1 FROM sqlite_schema WHERE name GLOB 'turnchart_*'").all().length > 0;
  } catch (error) {
    throw new CommandError(`could not open ${file}: ${messageOf(error)}`);
  } finally {
    database.close();
  }
}

import { createReadStream } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { readTrace, type Trace, traceOf } from '../../visualize/index.ts';
import { messageOf } from '../history/json.ts';
import { readArguments } from './arguments.ts';
import { CommandError, EXIT, usageError } from './exit.ts';
import { mustBeFile, openStore } from './files.ts';
import { openInspector, readPort, serveUntil } from './inspector.ts';
import { untilStopped } from './process.ts';

const SQLITE_HEADER = 'SQLite format 3\0';
const MAX_LISTED = 20;

export async function inspect(args: string[]): Promise<number> {
  const { values, operand: file } = readArguments(args, { conversation: { type: 'string' }, port: { type: 'string' } });
  const port = readPort(values.port);
  if (file === undefined) throw usageError('Name a trace file or a SQLite store.');
  mustBeFile(file, 'trace or store');
  const isSqlite = (await text(createReadStream(file, { end: SQLITE_HEADER.length - 1 }))) === SQLITE_HEADER;
  if (!isSqlite && values.conversation !== undefined)
    throw usageError(`${file} is not a SQLite store. For a trace file, leave out --conversation.`);
  const trace = isSqlite ? await storedTrace(file, values.conversation) : await savedTrace(file);
  const signal = untilStopped();
  await openInspector({ port, trace });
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

async function storedTrace(file: string, wanted: string | undefined): Promise<Trace> {
  const store = (await hasStoreTables(file)) ? await openStore(file) : undefined;
  const all = (await store?.list()) ?? [];
  if (!store || all.length === 0) throw new CommandError(`${file} holds no conversations.`);
  const matches = all.filter(({ id }) => wanted === undefined || id === wanted);
  if (matches[0] && matches.length === 1) return traceOf(store, matches[0].id);
  const problem = wanted === undefined ? `${all.length} conversations` : `no conversation ${JSON.stringify(wanted)}`;
  const listed = all.slice(0, MAX_LISTED).map(({ id, status }) => `\n  ${id} (${status})`);
  const rest = all.length > MAX_LISTED ? `\n  and ${all.length - MAX_LISTED} more` : '';
  throw usageError(`${file} holds ${problem}. Choose one with --conversation:${listed.join('')}${rest}`);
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

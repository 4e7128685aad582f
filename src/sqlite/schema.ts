import { checkSchemaVersion, SCHEMA_VERSION } from '../store/tables.ts';
import type { DatabaseFile } from './database-file.ts';

// The version has a table because `PRAGMA user_version` belongs to whoever else uses the file.
const CREATE_TABLES = `
  CREATE TABLE turnchart_schema (version INTEGER NOT NULL) STRICT;
  INSERT INTO turnchart_schema VALUES (${SCHEMA_VERSION});
  CREATE TABLE turnchart_conversations (
    id TEXT PRIMARY KEY,
    status TEXT NOT NULL,
    length INTEGER NOT NULL,
    origin TEXT NOT NULL
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX turnchart_conversations_by_status ON turnchart_conversations (status, id);
  CREATE TABLE turnchart_records (
    conversation_id TEXT NOT NULL,
    position INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (conversation_id, position)
  ) STRICT`;

/** Makes the connection durable and the tables ready. It takes the write lock only if they are missing. */
export function setUpSchema(file: DatabaseFile): void {
  const hasTables = (): boolean => file.all("SELECT 1 FROM sqlite_schema WHERE name = 'turnchart_schema'").length > 0;
  // On macOS only fullfsync reaches the disk.
  file.exec('PRAGMA synchronous = FULL; PRAGMA fullfsync = ON');
  const encoding = file.all<{ encoding: string }>('PRAGMA encoding')[0]?.encoding;
  if (encoding !== 'UTF-8')
    throw new Error(`its encoding is ${encoding}, not UTF-8. Give the store a file of its own.`);
  if (!hasTables()) {
    file.transaction(() => {
      if (!hasTables()) file.exec(CREATE_TABLES);
    });
  }
  checkSchemaVersion(file.all<{ version: number }>('SELECT version FROM turnchart_schema')[0]?.version);
  file.exec('PRAGMA journal_mode = WAL');
}

import { checkSchemaVersion } from '../store/driver/tables.ts';
import type { DatabaseFile } from './database-file.ts';

// The version has a table because `PRAGMA user_version` belongs to whoever else uses the file.
const CREATE_TABLES = `
  CREATE TABLE turnchart_schema (version INTEGER NOT NULL) STRICT;
  INSERT INTO turnchart_schema VALUES (1);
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

// Times are microseconds since 1970. A conversation was last updated at the time in its last record.
const UPGRADE_TO_VERSION_2 = `
  ALTER TABLE turnchart_conversations ADD updated_at INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE turnchart_conversations ADD lease_until INTEGER;
  UPDATE turnchart_conversations SET updated_at = coalesce((
    SELECT iif(json_valid(record), CAST(record ->> 'time' AS INTEGER) * 1000, 0) FROM turnchart_records
    WHERE conversation_id = id AND position = length - 1
  ), 0);
  CREATE INDEX turnchart_conversations_by_time ON turnchart_conversations (updated_at, id);
  CREATE TABLE turnchart_inbox (
    arrival INTEGER PRIMARY KEY,
    conversation_id TEXT NOT NULL,
    key TEXT NOT NULL,
    message TEXT NOT NULL,
    UNIQUE (conversation_id, key)
  ) STRICT;
  UPDATE turnchart_schema SET version = 2`;

/** Makes the connection durable and the tables ready. It takes the write lock only if they are missing or old. */
export function setUpSchema(file: DatabaseFile): void {
  const hasTables = (): boolean => file.all("SELECT 1 FROM sqlite_schema WHERE name = 'turnchart_schema'").length > 0;
  const version = (): unknown => file.all<{ version: number }>('SELECT version FROM turnchart_schema')[0]?.version;
  // On macOS only fullfsync reaches the disk.
  file.exec('PRAGMA synchronous = FULL; PRAGMA fullfsync = ON');
  const encoding = file.all<{ encoding: string }>('PRAGMA encoding')[0]?.encoding;
  if (encoding !== 'UTF-8')
    throw new Error(`its encoding is ${encoding}, not UTF-8. Give the store a file of its own.`);
  if (!hasTables() || version() === 1) {
    file.transaction(() => {
      if (!hasTables()) file.exec(CREATE_TABLES);
      if (version() === 1) file.exec(UPGRADE_TO_VERSION_2);
    });
  }
  checkSchemaVersion(version());
  file.exec('PRAGMA journal_mode = WAL');
}

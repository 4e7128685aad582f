import { checkSchemaVersion, SCHEMA_VERSION } from '../store/tables.ts';
import { type PostgresPool, query } from './pool.ts';

// Statements sent together are one transaction. IF NOT EXISTS alone still collides, hence the lock.
// Records are text, since jsonb reorders keys and refuses \u0000. "C" sorts by code point and lets LIKE use an index.
const CREATE_TABLES = `
  SELECT pg_advisory_xact_lock(hashtext('turnchart_schema'));
  CREATE TABLE IF NOT EXISTS turnchart_schema (version integer PRIMARY KEY);
  INSERT INTO turnchart_schema SELECT ${SCHEMA_VERSION} WHERE NOT EXISTS (SELECT FROM turnchart_schema)
    ON CONFLICT DO NOTHING;
  CREATE TABLE IF NOT EXISTS turnchart_conversations (
    id text COLLATE "C" PRIMARY KEY,
    status text NOT NULL,
    length integer NOT NULL,
    origin text NOT NULL
  );
  CREATE INDEX IF NOT EXISTS turnchart_conversations_by_status ON turnchart_conversations (status, id);
  CREATE TABLE IF NOT EXISTS turnchart_records (
    conversation_id text COLLATE "C" REFERENCES turnchart_conversations ON DELETE CASCADE,
    position integer,
    record text NOT NULL,
    PRIMARY KEY (conversation_id, position)
  )`;

const INSUFFICIENT_PRIVILEGE = '42501';

/** Makes the tables ready. It looks before it creates, since even IF NOT EXISTS needs the CREATE privilege. */
export async function setUpSchema(pool: PostgresPool): Promise<void> {
  const { rows } = await query<{ encoding: string; existing: string | null }>(
    pool,
    "SELECT current_setting('server_encoding') AS encoding, to_regclass('turnchart_schema')::text AS existing",
  );
  const encoding = rows[0]?.encoding;
  // SQL_ASCII keeps any bytes. The others would fail only later, at a reply's first emoji.
  if (encoding !== 'UTF8' && encoding !== 'SQL_ASCII') {
    throw new Error(`the database's encoding is ${encoding}. Use one created with ENCODING 'UTF8'.`);
  }
  if (!rows[0]?.existing) {
    await query(pool, CREATE_TABLES).catch((cause) => {
      if (cause.code !== INSUFFICIENT_PRIVILEGE) throw cause;
      throw new Error(
        'its tables are missing, and this role may not create them. Call list() once as a role that may, then grant ' +
          'this one SELECT, INSERT, UPDATE and DELETE on the turnchart_* tables.',
        { cause },
      );
    });
  }
  const versions = await query<{ version: number }>(pool, 'SELECT max(version) AS version FROM turnchart_schema');
  checkSchemaVersion(versions.rows[0]?.version);
}

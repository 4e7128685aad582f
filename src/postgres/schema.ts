import { checkSchemaVersion } from '../store/driver/tables.ts';
import { type PostgresPool, query } from './pool.ts';

// Records are text, since jsonb reorders keys and refuses \u0000. "C" sorts by code point and lets LIKE use an index.
const CREATE_TABLES = `
  CREATE TABLE turnchart_schema (version integer PRIMARY KEY);
  INSERT INTO turnchart_schema VALUES (1);
  CREATE TABLE turnchart_conversations (
    id text COLLATE "C" PRIMARY KEY,
    status text NOT NULL,
    length integer NOT NULL,
    origin text NOT NULL
  );
  CREATE INDEX turnchart_conversations_by_status ON turnchart_conversations (status, id);
  CREATE TABLE turnchart_records (
    conversation_id text COLLATE "C" REFERENCES turnchart_conversations ON DELETE CASCADE,
    position integer,
    record text NOT NULL,
    PRIMARY KEY (conversation_id, position)
  )`;

// A function keeps its plans from call to call, as a prepared statement would, and works behind any pooler. It takes
// rows in the order of their ids, so that two batches cannot deadlock. The records of one append share a row.
const CREATE_APPEND = `
  CREATE OR REPLACE FUNCTION turnchart_append(appends json, contents text) RETURNS SETOF integer
  LANGUAGE plpgsql SET enable_seqscan = off AS $append$
  DECLARE
    a record;
    texts text[] := string_to_array(contents, chr(30));
  BEGIN
    -- A row that someone keeps locked must not hold up the rest of a batch.
    IF cardinality(texts) > 1 THEN PERFORM set_config('lock_timeout', '1s', true); END IF;
    FOR a IN
      SELECT * FROM json_to_recordset(appends) AS given (
        n integer, id text, expected integer, length integer, status text, origin text, ms float8, "ifLapsed" boolean
      ) ORDER BY id COLLATE "C", n
    LOOP
      IF a.expected = 0 THEN
        INSERT INTO turnchart_conversations (id, status, length, origin, updated_at, lease_until)
        VALUES (a.id, a.status, a.length, a.origin, clock_timestamp(), clock_timestamp() + a.ms * interval '1 ms')
        ON CONFLICT (id) DO NOTHING;
      ELSE
        UPDATE turnchart_conversations
        SET status = a.status, length = a.length, updated_at = clock_timestamp(),
          lease_until = clock_timestamp() + a.ms * interval '1 ms'
        WHERE id = a.id AND length = a.expected AND (a.origin = '' OR origin IN ('', a.origin))
          AND (a."ifLapsed" AND lease_until > clock_timestamp()) IS NOT TRUE;
      END IF;
      IF FOUND THEN
        INSERT INTO turnchart_records VALUES (a.id, a.expected, texts[a.n + 1]);
        RETURN NEXT a.n;
      END IF;
    END LOOP;
  END $append$`;

// Only `rested_at` is indexed, so that the appends and renewals of a running Exchange touch no index of this table.
const UPGRADE_TO_VERSION_2 = `
  ALTER TABLE turnchart_conversations
    ADD updated_at timestamptz NOT NULL DEFAULT now(),
    ADD lease_until timestamptz;
  UPDATE turnchart_conversations SET updated_at = coalesce((
    SELECT to_timestamp(substring(record FROM '"time":([0-9]{1,14})')::numeric / 1000) FROM turnchart_records
    WHERE conversation_id = id AND position = length - 1
  ), 'epoch');
  ALTER TABLE turnchart_conversations
    ADD rested_at timestamptz GENERATED ALWAYS AS (CASE WHEN status <> 'running' THEN updated_at END) STORED;
  CREATE INDEX turnchart_conversations_by_time ON turnchart_conversations (rested_at) WHERE rested_at IS NOT NULL;
  CREATE TABLE turnchart_inbox (
    conversation_id text COLLATE "C",
    key text COLLATE "C",
    arrival bigint GENERATED ALWAYS AS IDENTITY,
    message text NOT NULL,
    PRIMARY KEY (conversation_id, key)
  );
  ${CREATE_APPEND};
  UPDATE turnchart_schema SET version = 2`;

/**
 * Statements sent together are one transaction. Servers that start at once queue at the lock, and each then looks
 * afresh at what the one before it did, which a stricter isolation level would hide.
 */
const oneAtATime = (condition: string, statements: string): string => `
  SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
  SELECT pg_advisory_xact_lock(hashtext('turnchart_schema'));
  DO $migration$ BEGIN IF ${condition} THEN ${statements}; END IF; END $migration$`;

const VERSION = 'SELECT max(version) AS version FROM turnchart_schema';
const IS_MISSING = `NOT EXISTS (
  SELECT FROM pg_tables WHERE tablename = 'turnchart_schema' AND schemaname = ANY (current_schemas(false)))`;
const INSUFFICIENT_PRIVILEGE = '42501';

/** Makes the tables ready. It looks first, so that a role which may not change them can use tables that are. */
export async function setUpSchema(pool: PostgresPool): Promise<void> {
  const { rows } = await query<{ encoding: string; missing: boolean }>(
    pool,
    `SELECT current_setting('server_encoding') AS encoding, ${IS_MISSING} AS missing`,
  );
  const encoding = rows[0]?.encoding;
  // SQL_ASCII keeps any bytes. The others would fail only later, at a reply's first emoji.
  if (encoding !== 'UTF8' && encoding !== 'SQL_ASCII') {
    throw new Error(`the database's encoding is ${encoding}. Use one created with ENCODING 'UTF8'.`);
  }
  const version = async (): Promise<unknown> => (await query<{ version: number }>(pool, VERSION)).rows[0]?.version;
  if (rows[0]?.missing) {
    const statements = oneAtATime(IS_MISSING, `${CREATE_TABLES}; ${UPGRADE_TO_VERSION_2}`);
    await change(pool, statements, 'missing, and this role may not create them');
  }
  let found = await version();
  if (Number(found) === 1) {
    const statements = oneAtATime(`(${VERSION}) = 1`, UPGRADE_TO_VERSION_2);
    await change(pool, statements, 'from an earlier release, and this role may not upgrade them');
    found = await version();
  }
  checkSchemaVersion(found);
}

async function change(pool: PostgresPool, statements: string, problem: string): Promise<void> {
  await query(pool, statements).catch((cause) => {
    if (cause.code !== INSUFFICIENT_PRIVILEGE) throw cause;
    throw new Error(
      `its tables are ${problem}. Call list() once as a role that may, then grant this one SELECT, INSERT, UPDATE ` +
        'and DELETE on the turnchart_* tables.',
      { cause },
    );
  });
}

import { HIDDEN } from '../store/driver/arguments.ts';
import type { ConversationFilter } from '../store/store.ts';

/** Separates the contents of a batch. JSON holds no raw control character. */
export const SEPARATOR = '\x1e';

/** A tool starts as soon as its write is acknowledged, so this commit waits for the disk even where `synchronous_commit` is off. */
const WAIT_FOR_DISK = `
  CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`;

const IS_LEASED = 'coalesce(lease_until > clock_timestamp(), false)';

/** Those that take a batch get its requests as JSON in $1, and give each row the number `n` of its request. */
export const SQL = {
  // A row holds the records of one append, so the first row that is wanted may begin before `start`. At the end of
  // the log no row is wanted, and the last may be large.
  // The LIMIT tells the planner how many requests there are. It would guess a hundred, and where logs are long, take
  // the statement for one that is worth compiling, which costs far more than running it.
  load: `
    SELECT n, position, record FROM (
      SELECT * FROM json_to_recordset($1) AS given (n integer, id text, start integer) LIMIT json_array_length($1)
    ) AS asked, LATERAL (
      SELECT position, record FROM turnchart_records WHERE conversation_id = asked.id AND position >= coalesce((
        SELECT max(position) FROM turnchart_records WHERE conversation_id = asked.id AND position <= start
          AND start < (SELECT length FROM turnchart_conversations WHERE id = asked.id)
      ), start)
      UNION ALL SELECT length, NULL FROM turnchart_conversations WHERE id = asked.id
    ) AS log ORDER BY n, position`,

  append: `SELECT n, ${WAIT_FOR_DISK} FROM turnchart_append($1, $2) AS n`,

  // A row that is locked is being appended to, which sets its lease anyway. Waiting for it could deadlock.
  renew: `
    WITH held AS (
      SELECT c.id, ms FROM json_to_recordset($1) AS given (id text, length integer, ms float8)
      JOIN turnchart_conversations AS c ON c.id = given.id AND c.length = given.length
      WHERE lease_until IS NOT NULL FOR NO KEY UPDATE OF c SKIP LOCKED
    )
    UPDATE turnchart_conversations AS c SET lease_until = clock_timestamp() + ms * interval '1 ms'
    FROM held WHERE c.id = held.id`,

  poll: `
    SELECT n, (
      SELECT json_agg(json_build_object(
        'length', coalesce(length, 0),
        'origin', coalesce(origin, ''),
        'isLeased', ${IS_LEASED},
        'inbox', ARRAY(SELECT key FROM turnchart_inbox WHERE conversation_id = wanted.id ORDER BY arrival)
      ) ORDER BY place)::text
      FROM unnest(ids) WITH ORDINALITY AS wanted (id, place)
      LEFT JOIN turnchart_conversations AS c ON c.id = wanted.id
    ) AS standings
    FROM json_to_recordset($1) AS asked (n integer, ids text[])`,

  post: `
    INSERT INTO turnchart_inbox (conversation_id, key, message)
    SELECT id, key, message FROM ROWS FROM (
      json_to_recordset($1) AS (id text, key text), unnest(string_to_array($2, chr(30)))
    ) AS given (id, key, message)
    ON CONFLICT DO NOTHING RETURNING ${WAIT_FOR_DISK}`,

  read: `
    SELECT n, message FROM json_to_recordset($1) AS asked (n integer, id text, keys text[])
    JOIN turnchart_inbox ON conversation_id = id AND key = ANY (keys) ORDER BY arrival`,

  discard: `
    DELETE FROM turnchart_inbox USING json_to_recordset($1) AS given (id text, keys text[])
    WHERE conversation_id = id AND key = ANY (keys)`,

  delete: `
    WITH inbox AS (DELETE FROM turnchart_inbox WHERE conversation_id = $1)
    DELETE FROM turnchart_conversations WHERE id = $1`,
} as const;

/** The statement for `list`, and its values. It names only the conditions that apply, so that an index can serve. */
export function listQuery(
  { status, prefix, orphaned, order, limit, after }: ConversationFilter,
  showsHidden: boolean,
): [string, unknown[]] {
  const values: unknown[] = [];
  const value = (given: unknown): string => `$${values.push(given)}`;
  const startsWith = (text: string): string => `id LIKE ${value(`${text.replace(/[\\%_]/g, '\\$&')}%`)}`;
  const conditions = [
    prefix && startsWith(prefix),
    !showsHidden && `NOT ${startsWith(HIDDEN)}`,
    status && `status = ${value(status)}`,
    orphaned !== undefined && `${orphaned ? '' : 'NOT '}(status = 'running' AND NOT ${IS_LEASED})`,
  ];
  const page = `LIMIT ${value(Number.isSafeInteger(limit) ? limit : null)}`;
  const last = after && value(after);
  const select = (...more: unknown[]): string => `
    SELECT id, status, updated_at FROM turnchart_conversations
    WHERE ${['TRUE', ...conditions, ...more].filter(Boolean).join(' AND ')}`;
  const lastTime = `(SELECT updated_at FROM turnchart_conversations WHERE id = ${last})`;
  const latest = (part: string, time: string): string =>
    `(${select(part, last && `(${time}, id) < (${lastTime}, ${last})`)} ORDER BY ${time} DESC, id DESC ${page})`;
  // The running conversations are few and are sorted here. The others come in order from the index on `rested_at`.
  const [rows, sorting] =
    order === 'recent'
      ? [
          `${latest("status = 'running'", 'updated_at')} UNION ALL ${latest('rested_at IS NOT NULL', 'rested_at')}`,
          'updated_at DESC, id DESC',
        ]
      : [select(last && `id > ${last}`), 'id'];
  const sql = `
    SELECT id, status, floor(extract(epoch FROM updated_at) * 1000)::float8 AS "updatedAt"
    FROM (${rows}) AS listed ORDER BY ${sorting} ${page}`;
  return [sql, values];
}

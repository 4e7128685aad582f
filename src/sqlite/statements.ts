import { HIDDEN } from '../store/driver/arguments.ts';
import type { ConversationFilter } from '../store/store.ts';

/** The database's clock, in microseconds since 1970. */
const NOW = "(CAST(unixepoch('subsec') * 1000 AS INTEGER) * 1000)";
const IS_LEASED = `coalesce(lease_until > ${NOW}, 0)`;
const HAS_KEY = 'conversation_id = ?1 AND key IN (SELECT value FROM json_each(?2))';

export const SQL = {
  load: `
    SELECT position, CAST(record AS BLOB) AS record FROM turnchart_records WHERE conversation_id = ?1 AND position >= ?2
    UNION ALL SELECT length, NULL FROM turnchart_conversations WHERE id = ?1
    ORDER BY position`,

  // A log of another origin, or one whose lease is in the way, has no length that an append could expect.
  length: `
    SELECT iif((?2 = '' OR origin IN ('', ?2)) AND NOT (?3 AND ${IS_LEASED}), length, -1) AS length
    FROM turnchart_conversations WHERE id = ?1`,

  // The clock ticks in milliseconds, so appends within one are kept in order by a microsecond each.
  setLength: `
    INSERT INTO turnchart_conversations VALUES (
      ?1, ?2, ?3, ?4,
      (SELECT max(${NOW}, coalesce(max(updated_at) + 1, 0)) FROM turnchart_conversations WHERE updated_at < ${NOW} + 999),
      ${NOW} + CAST(?5 * 1000 AS INTEGER)
    )
    ON CONFLICT DO UPDATE SET status = ?2, length = ?3, updated_at = excluded.updated_at, lease_until = excluded.lease_until`,

  addRecord: 'INSERT INTO turnchart_records VALUES (?, ?, ?)',

  renew: `
    UPDATE turnchart_conversations SET lease_until = ${NOW} + CAST(?3 * 1000 AS INTEGER)
    WHERE id = ?1 AND length = ?2 AND lease_until IS NOT NULL`,

  poll: `
    SELECT CAST(json_group_array(json(standing)) AS BLOB) AS json FROM (
      SELECT json_object(
        'length', coalesce(length, 0),
        'origin', coalesce(origin, ''),
        'isLeased', json(iif(${IS_LEASED}, 'true', 'false')),
        'inbox', (
          SELECT json_group_array(key)
          FROM (SELECT i.key FROM turnchart_inbox AS i WHERE conversation_id = asked.value ORDER BY arrival)
        )
      ) AS standing
      FROM json_each(?1) AS asked LEFT JOIN turnchart_conversations AS c ON c.id = asked.value ORDER BY asked.key
    )`,

  post: 'INSERT INTO turnchart_inbox (conversation_id, key, message) VALUES (?, ?, ?) ON CONFLICT DO NOTHING',

  read: `SELECT CAST(message AS BLOB) AS message FROM turnchart_inbox WHERE ${HAS_KEY} ORDER BY arrival`,

  discard: `DELETE FROM turnchart_inbox WHERE ${HAS_KEY}`,

  delete: [
    'DELETE FROM turnchart_inbox WHERE conversation_id = ?',
    'DELETE FROM turnchart_records WHERE conversation_id = ?',
    'DELETE FROM turnchart_conversations WHERE id = ?',
  ],
} as const;

/** The statement for `list`, then its values. It names only the conditions that apply, so that an index can serve. */
export function listQuery(
  { status, prefix, orphaned, order, limit, after }: ConversationFilter,
  showsHidden: boolean,
): [string, ...(string | number)[]] {
  const values: (string | number)[] = [];
  const value = (given: string | number): string => `?${values.push(given)}`;
  // LIKE would ignore case and the index. No UTF-8 holds the byte FF, so it bounds every id with the prefix.
  const startsWith = (text: string): string => `(c.id >= ${value(text)} AND c.id < ${value(text)} || x'FF')`;
  const isRecent = order === 'recent';
  const conditions = [
    'TRUE',
    prefix && startsWith(prefix),
    !showsHidden && `NOT ${startsWith(HIDDEN)}`,
    status && `c.status = ${value(status)}`,
    orphaned !== undefined && `${orphaned ? '' : 'NOT '}(c.status = 'running' AND NOT ${IS_LEASED})`,
    after &&
      (isRecent
        ? `(c.updated_at, c.id) < (SELECT updated_at, id FROM turnchart_conversations WHERE id = ${value(after)})`
        : `c.id > ${value(after)}`),
  ];
  const sql = `
    SELECT CAST(id AS BLOB) AS id, CAST(status AS BLOB) AS status, updated_at / 1000 AS updatedAt
    FROM turnchart_conversations AS c WHERE ${conditions.filter(Boolean).join(' AND ')}
    ORDER BY ${isRecent ? 'c.updated_at DESC, c.id DESC' : 'c.id'}
    LIMIT ${value(Number.isSafeInteger(limit) ? (limit as number) : -1)}`;
  return [sql, ...values];
}

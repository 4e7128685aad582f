import { withCheckedArguments } from '../store/arguments.ts';
import { type ConversationSummary, type Store, StoreConflictError } from '../store/store.ts';
import { type LogRow, readLog } from '../store/tables.ts';
import { type PostgresPool, query, surviveDroppedConnections } from './pool.ts';
import { setUpSchema } from './schema.ts';

export type { PostgresPool };

const LOAD = `
  SELECT position, record FROM turnchart_records WHERE conversation_id = $1
  UNION ALL SELECT length, NULL FROM turnchart_conversations WHERE id = $1
  ORDER BY position`;

// A log of another origin has no length that an append could expect.
const LENGTH = `
  SELECT CASE WHEN $2 = '' OR origin IN ('', $2) THEN length ELSE -1 END AS length
  FROM turnchart_conversations WHERE id = $1`;

const LIST = `
  SELECT id, status FROM turnchart_conversations WHERE id LIKE $1 AND ($2::text IS NULL OR status = $2) ORDER BY id`;

/**
 * One statement, in which the records go in only if `claim` won the conversation's row. A tool runs on the word of an
 * append, so this commit waits for the disk even where `synchronous_commit` is off.
 */
const appendAfter = (claim: string): string => `
  WITH claimed AS (
    ${claim} RETURNING id,
    CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END
  )
  INSERT INTO turnchart_records (conversation_id, position, record)
  SELECT id, $2::integer + ordinality - 1, record
  FROM claimed, unnest(string_to_array($5, chr(10))) WITH ORDINALITY AS added (record, ordinality)`;

const BEGIN_LOG = appendAfter(
  'INSERT INTO turnchart_conversations VALUES ($1, $3, $4, $6) ON CONFLICT (id) DO NOTHING',
);
const EXTEND_LOG = appendAfter(
  `UPDATE turnchart_conversations SET status = $3, length = $4
    WHERE id = $1 AND length = $2::integer AND ($6 = '' OR origin IN ('', $6))`,
);

/**
 * A store in PostgreSQL, for any number of servers. The first call creates tables named `turnchart_*` in the current
 * schema, unless the search path already has them. The `pg` pool stays yours to end.
 */
export function postgresStore(pool: PostgresPool): Store {
  if (typeof pool?.query !== 'function' || typeof pool.on !== 'function') {
    throw new TypeError('postgresStore needs a Pool from the pg package: postgresStore(new pg.Pool({ ... })).');
  }
  surviveDroppedConnections(pool);
  let schema: Promise<void> | undefined;

  async function attempt<Result>(action: string, work: () => Promise<Result>): Promise<Result> {
    try {
      schema ??= setUpSchema(pool).catch((error) => {
        schema = undefined;
        throw error;
      });
      await schema;
      return await work();
    } catch (cause) {
      if (cause instanceof StoreConflictError) throw cause;
      // A refused connection to a host with several addresses has a code and no message.
      const { message, code } = cause as { message?: string; code?: string };
      throw new Error(`Cannot ${action} in the PostgreSQL store: ${message || code}`, { cause });
    }
  }

  async function lengthOf(id: string, origin: string): Promise<number> {
    return Number((await query<{ length: number }>(pool, LENGTH, [id, origin])).rows[0]?.length ?? 0);
  }

  return withCheckedArguments({
    load: (id) =>
      attempt(`load conversation ${JSON.stringify(id)}`, async () =>
        readLog((await query<LogRow<string>>(pool, LOAD, [id])).rows, String),
      ),

    append(id, expectedLength, records, origin = '') {
      const count = records.length;
      // JSON holds no raw newline, and lines need none of the escaping that an array parameter would.
      const lines = records.map((record) => JSON.stringify(record)).join('\n');
      const values = [id, expectedLength, records.at(-1)?.status, expectedLength + count, lines, origin];
      return attempt(`append to conversation ${JSON.stringify(id)}`, async () => {
        const won =
          count === 0
            ? (await lengthOf(id, origin)) === expectedLength
            : (await query(pool, expectedLength === 0 ? BEGIN_LOG : EXTEND_LOG, values)).rowCount === count;
        if (!won) throw new StoreConflictError(id, expectedLength);
      });
    },

    list: ({ status, prefix = '' } = {}) =>
      attempt('list conversations', async () => {
        const pattern = `${prefix.replace(/[\\%_]/g, '\\$&')}%`;
        return (await query<ConversationSummary>(pool, LIST, [pattern, status])).rows;
      }),

    delete: (id) =>
      attempt(`delete conversation ${JSON.stringify(id)}`, async () => {
        await query(pool, 'DELETE FROM turnchart_conversations WHERE id = $1', [id]);
      }),
  });
}

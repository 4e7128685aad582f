import { withCheckedArguments } from '../store/driver/arguments.ts';
import { type LogRow, parseRows } from '../store/driver/tables.ts';
import { type ConversationStanding, type ConversationSummary, type Store, StoreConflictError } from '../store/store.ts';
import { batched } from './batch.ts';
import { type PostgresPool, query, surviveDroppedConnections } from './pool.ts';
import { setUpSchema } from './schema.ts';
import { listQuery, SEPARATOR, SQL } from './statements.ts';

export type { PostgresPool };

/**
 * A store in PostgreSQL, for any number of servers. The first call creates tables named `turnchart_*` in the current
 * schema, unless the search path already has them. Make one store for each process, since it is the store that joins
 * the queries of many conversations into one. The `pg` pool stays yours to end.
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

  const attemptOn = <Result>(action: string, id: string, work: () => Promise<Result>): Promise<Result> =>
    attempt(`${action} conversation ${JSON.stringify(id)}`, work);

  /** Sends the requests of many conversations as one statement, and gives each the rows that carry its number. */
  const together = <Row>(sql: string, hasContent = false) =>
    batched<Row>(async (requests) => {
      const fields = JSON.stringify(requests.map((request, n) => ({ n, ...request.fields })));
      const values = hasContent ? [fields, requests.map(({ content }) => content).join(SEPARATOR)] : [fields];
      return (await query<Row & { n: number }>(pool, sql, values)).rows;
    });
  const load = together<LogRow<string>>(SQL.load);
  const append = together(SQL.append, true);
  const poll = together<{ standings: string }>(SQL.poll);
  const post = together(SQL.post, true);
  const read = together<{ message: string }>(SQL.read);
  const discard = together(SQL.discard);

  const standingsOf = async (ids: readonly string[]): Promise<ConversationStanding[]> =>
    JSON.parse((await poll({ ids }))[0]?.standings ?? '[]');

  async function holds(id: string, length: number, origin: string): Promise<boolean> {
    const [found] = await standingsOf([id]);
    return found?.length === length && (origin === '' || found.origin === '' || found.origin === origin);
  }

  return withCheckedArguments({
    load: (id, from = 0) => attemptOn('load', id, async () => parseRows(await load({ id, start: from }), from, String)),

    append(id, expected, records, origin = '', lease = undefined) {
      const content = records.map((record) => JSON.stringify(record)).join('\n');
      const status = records.at(-1)?.status;
      const fields = { id, expected, length: expected + records.length, status, origin, ...lease };
      return attemptOn('append to', id, async () => {
        const won = content ? (await append(fields, content)).length > 0 : await holds(id, expected, origin);
        if (!won) throw new StoreConflictError(id, expected);
      });
    },

    renew: (leases) =>
      attempt('renew leases', async () => void (await query(pool, SQL.renew, [JSON.stringify(leases)]))),

    poll: (ids) => attempt('poll conversations', () => standingsOf(ids)),

    post(id, message) {
      const content = JSON.stringify(message);
      return attemptOn('post to', id, async () => void (await post({ id, key: message.key }, content)));
    },

    read: (id, keys) =>
      attemptOn('read the inbox of', id, async () => (await read({ id, keys })).map((row) => JSON.parse(row.message))),

    discard: (id, keys) => attemptOn('clear the inbox of', id, async () => void (await discard({ id, keys }))),

    list: (filter, showsHidden) =>
      attempt('list conversations', async () => {
        const { order, after } = filter;
        if (order === 'recent' && after && (await holds(after, 0, ''))) return undefined;
        return (await query<ConversationSummary>(pool, ...listQuery(filter, showsHidden))).rows;
      }),

    delete: (id) => attemptOn('delete', id, async () => void (await query(pool, SQL.delete, [id]))),
  });
}

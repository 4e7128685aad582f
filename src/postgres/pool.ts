/** What the store uses of a `Pool` from the `pg` package. */
export interface PostgresPool {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[]; rowCount: number | null }>;
  on(event: 'error', listener: (error: Error) => void): unknown;
}

const guarded = new WeakSet<PostgresPool>();

/**
 * A pool emits `error` when the server drops an idle connection, and with no listener that ends the process.
 * There is nothing to do about it: the pool has discarded the connection, and opens another when it needs one.
 */
export function surviveDroppedConnections(pool: PostgresPool): void {
  if (guarded.has(pool)) return;
  guarded.add(pool);
  pool.on('error', () => {});
}

/** A serialization failure, which a stricter default isolation level brings, and a deadlock. */
const ROLLED_BACK: unknown[] = ['40001', '40P01'];
const MAX_ATTEMPTS = 20;

/**
 * Runs one transaction. It is repeated only if the server rolled it back. After a lost connection, a repeat could not
 * tell its own write from a rival's.
 */
export async function query<Row>(
  pool: PostgresPool,
  text: string,
  values?: unknown[],
): Promise<{ rows: Row[]; rowCount: number | null }> {
  for (let attempt = 1; ; attempt++) {
    try {
      const { rows, rowCount } = await pool.query(text, values);
      return { rows: rows as Row[], rowCount };
    } catch (error) {
      if (!ROLLED_BACK.includes((error as { code?: unknown }).code) || attempt === MAX_ATTEMPTS) throw error;
    }
  }
}

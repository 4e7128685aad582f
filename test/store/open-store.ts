/** Opens a PostgreSQL URL or a SQLite path in a child process, loading only the driver that it needs. */
export async function openStore(target) {
  if (!target.startsWith('postgres://')) return (await import('../../src/sqlite/index.ts')).sqliteStore(target);
  const [{ default: pg }, { postgresStore }] = await Promise.all([import('pg'), import('../../src/postgres/index.ts')]);
  return postgresStore(new pg.Pool({ connectionString: target, allowExitOnIdle: true }));
}

import pg from 'pg';
import { postgresStore } from 'turnchart/postgres';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { startPostgres, type TestPostgres } from '../../examples/temporal/servers/postgres.ts';
import { crashSuite } from '../store/crash-suite.ts';
import { followSuite } from '../store/follow-suite.ts';
import { killSuite } from '../store/kill-suite.ts';
import { twoWriterSuite } from '../store/two-writer-suite.ts';

let server: TestPostgres;
beforeAll(async () => {
  server = await startPostgres();
});
afterAll(() => server?.stop());

function open(connectionString) {
  const pool = new pg.Pool({ connectionString });
  onTestFinished(() => pool.end());
  return postgresStore(pool);
}
const makeStore = async () => open(await server.createDatabase());

crashSuite(makeStore);
twoWriterSuite(makeStore);
followSuite(makeStore);
killSuite(() => server.createDatabase(), open);

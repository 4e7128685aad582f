// A process that measures one contender: Exchanges a second, and the bytes that each adds to the database.
import pg from 'pg';
import { rateOf } from './throughput.ts';
import type { Open } from './workload.ts';

const SIZE = 'SELECT sum(pg_total_relation_size(relid))::float8 AS bytes FROM pg_stat_user_tables';

const [contender, url = '', turns, atOnce] = process.argv.slice(2);
const { open }: { open: Open } = await import(`./${contender}.ts`);
const { rate, exchanges } = await rateOf(await open(url), Number(turns), Number(atOnce));
const { rows } = await new pg.Pool({ connectionString: url }).query<{ bytes: number }>(SIZE);
process.stdout.write(JSON.stringify({ rate, bytes: (rows[0]?.bytes ?? 0) / exchanges }), () => process.exit(0));

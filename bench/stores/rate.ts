// A process that measures one contender: Exchanges a second, and the bytes that each adds to the database.
import pg from 'pg';
import { type Open, worldOf } from './workload.ts';

const WARM_UP_MS = 3000;
const TIMED_MS = 4000;
const SIZE = 'SELECT sum(pg_total_relation_size(relid))::float8 AS bytes FROM pg_stat_user_tables';

const [contender, url = '', turns, atOnce] = process.argv.slice(2);
const { open }: { open: Open } = await import(`./${contender}.ts`);
const loopOn = await open(url);
const worlds = Array.from({ length: Number(atOnce) }, () => worldOf(Number(turns)));
const loops = worlds.map(loopOn);
let exchanges = 0;

async function rateOver(ms: number): Promise<number> {
  const [before, start] = [exchanges, performance.now()];
  await Promise.all(
    loops.map(async (run) => {
      while (performance.now() - start < ms) await run(`conversation-${exchanges++}`);
    }),
  );
  return (1000 * (exchanges - before)) / (performance.now() - start);
}

await rateOver(WARM_UP_MS);
const rate = await rateOver(TIMED_MS);
const calls = worlds.reduce((sum, world) => sum + world.calls, 0);
if (calls !== exchanges * (Number(turns) - 1)) throw new Error(`${exchanges} Exchanges made ${calls} tool calls.`);
const { rows } = await new pg.Pool({ connectionString: url }).query<{ bytes: number }>(SIZE);
process.stdout.write(JSON.stringify({ rate, bytes: (rows[0]?.bytes ?? 0) / exchanges }), () => process.exit(0));

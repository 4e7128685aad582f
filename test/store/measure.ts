// Prints the tables of docs/scale.md. It needs PostgreSQL's server and the `temporal` command.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import pg from 'pg';
import { startPostgres } from '../../examples/temporal/servers/postgres.ts';
import { startTemporal } from '../../examples/temporal/servers/temporal.ts';
import { postgresStore } from '../../src/postgres/index.ts';
import { sqliteStore } from '../../src/sqlite/index.ts';
import { createConversationClient } from '../../src/temporal/index.ts';
import { referenceAgent } from './editor-agent.ts';
import { longConversation } from './long-conversation.ts';

const [EXCHANGES, AT_ONCE] = [500, 50];
const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);
const heading = (...cells) => console.log(`\n| ${cells.join(' | ')} |\n|${'---|'.repeat(cells.length)}`);

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Exchanges per second, each in a new conversation, after a fifth as many to warm up. */
async function rateOf(name, exchange) {
  const run = (phase, count) => {
    let begun = 0;
    const lane = async () => {
      while (begun < count) {
        const stopReason = await exchange(`${name}-${phase}-${begun++}`);
        if (stopReason !== 'end_turn') throw new Error(`An Exchange stopped with ${stopReason}.`);
      }
    };
    return Promise.all(Array.from({ length: AT_ONCE }, lane));
  };
  await run('warm', EXCHANGES / 5);
  return Math.round((1000 * EXCHANGES) / (await timed(() => run('timed', EXCHANGES))));
}

function direct(store) {
  return async (conversationId) => (await referenceAgent(store).run('Fix it', { conversationId })).stopReason;
}

async function writesOfReference(store) {
  let writes = 0;
  const append = (id, length, records, ...rest) => {
    writes += Math.sign(records.length);
    return store.append(id, length, records, ...rest);
  };
  await direct({ ...store, append })('counted');
  const records = await store.load('counted');
  return [writes, (writes / 3).toFixed(1), records.length, JSON.stringify(records).length];
}

console.log(
  `${cpus().length} × ${cpus()[0].model}, Node ${process.version}, load average ${loadavg()[0].toFixed(1)} at the start`,
);
const folder = mkdtempSync(join(tmpdir(), 'turnchart-measure-'));
const cleanups = [async () => rmSync(folder, { recursive: true })];
try {
  const postgres = await startPostgres();
  cleanups.push(postgres.stop);
  const pool = new pg.Pool({ connectionString: postgres.url });
  cleanups.push(() => pool.end());
  const store = postgresStore(pool);

  heading('Calls', 'SQLite file', 'Time to resume');
  for (const calls of [200, 2000]) {
    const path = join(folder, `${calls}.db`);
    const file = sqliteStore(path);
    const agent = await longConversation(file, 'c', calls);
    const times = [];
    for (let n = 0; n < 11; n++) times.push(await timed(() => agent.resume('c', { onApproval: 'suspend' }).result));
    file.close();
    row(calls, `${Math.round(statSync(path).size / 1000)} kB`, `${times.sort((a, b) => a - b)[5].toFixed(0)} ms`);
  }

  heading('Writes', 'Writes per assistant turn', 'Records', 'Bytes');
  row(...(await writesOfReference(store)));

  heading('Where it runs', 'Exchanges per second');
  row('One process, SQLite', await rateOf('sqlite', direct(sqliteStore(join(folder, 'rate.db')))));
  row('One process, PostgreSQL', await rateOf('postgres', direct(store)));

  const temporal = await startTemporal();
  cleanups.push(temporal.stop);
  const workflowsPath = `${process.cwd()}/src/temporal/workflow.ts`;
  writeFileSync(
    join(folder, 'bundle.js'),
    (await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') })).code,
  );
  for (const _ of [1, 2]) {
    const worker = fork('test/store/temporal-worker.ts', [temporal.address, postgres.url, folder, 'reference']);
    const exited = once(worker, 'exit');
    cleanups.push(async () => void (worker.kill('SIGKILL') && (await exited)));
  }
  const conversations = createConversationClient({ client: temporal.client, store, taskQueue: 'agents' });
  const throughTemporal = async (id) => {
    await conversations.send(id, 'Fix it');
    return (await conversations.whenIdle(id)).last.stopReason;
  };
  row('Two Temporal workers, PostgreSQL', await rateOf('temporal', throughTemporal));
} finally {
  for (const cleanup of cleanups.reverse()) await cleanup();
}

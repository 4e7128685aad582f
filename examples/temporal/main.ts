// A refund waits for approval, its worker is killed, and another worker finishes it.
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import pg from 'pg';
import { postgresStore } from 'turnchart/postgres';
import { createConversationClient } from 'turnchart/temporal';
import { agent } from './agent.ts';
import { startPostgres } from './servers/postgres.ts';
import { startTemporal } from './servers/temporal.ts';

const cleanups: (() => unknown)[] = [];
let cleaning: Promise<void> | undefined;
function cleanUp(): Promise<void> {
  cleaning ??= (async () => {
    for (const cleanup of cleanups.reverse()) await cleanup();
  })();
  return cleaning;
}
// One Ctrl-C can arrive twice, from the terminal and from npm, and PostgreSQL would outlive this process.
process.on('SIGINT', () => cleanUp().finally(() => process.exit(130)));

try {
  const postgres = await startPostgres();
  cleanups.push(postgres.stop);
  const temporal = await startTemporal();
  cleanups.push(temporal.stop);

  function startWorker(): ChildProcess {
    const env = { ...process.env, TEMPORAL_ADDRESS: temporal.address, DATABASE_URL: postgres.url };
    const worker = fork(new URL('worker.ts', import.meta.url), { env });
    cleanups.push(() => worker.kill('SIGKILL'));
    console.log(`Started a worker, process ${worker.pid}.`);
    return worker;
  }

  const pool = new pg.Pool({ connectionString: postgres.url });
  const listener = await pool.connect();
  cleanups.push(
    () => pool.end(),
    () => listener.release(),
  );
  await listener.query('LISTEN conversations');
  const store = postgresStore(pool);
  const reader = agent.with({ store });
  const conversations = createConversationClient({
    client: temporal.client,
    store,
    taskQueue: 'agents',
    heartbeatTimeoutMs: 5000,
  });

  const first = startWorker();
  const news = once(listener, 'notification');
  await conversations.send('ticket-7', 'Please refund order 7', { id: 'request-1' });
  await news;
  const { pendingApprovals } = await reader.load('ticket-7');
  for (const { name, input } of pendingApprovals) console.log(`Awaiting approval: ${name} ${JSON.stringify(input)}`);

  first.kill('SIGKILL');
  console.log('Killed the worker, and approving while there is none.');
  for (const { toolCallId } of pendingApprovals) await conversations.approve('ticket-7', toolCallId, { by: 'manager' });
  startWorker();
  const { last } = await conversations.whenIdle('ticket-7');

  console.log(`\nThe Exchange ended with ${last?.stopReason}:`);
  for (const entry of (await reader.load('ticket-7')).transcript) {
    if (entry.type === 'tool') console.log(`  tool: ${entry.content}`);
    else if ('text' in entry) console.log(`  ${entry.type}: ${entry.text}`);
  }
} finally {
  await cleanUp();
}

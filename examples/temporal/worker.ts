import { fileURLToPath } from 'node:url';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import pg from 'pg';
import { postgresStore } from 'turnchart/postgres';
import { createActivities } from 'turnchart/temporal';
import { agent } from './agent.ts';

const { TEMPORAL_ADDRESS: address, DATABASE_URL: connectionString } = process.env;
Runtime.install({ logger: new DefaultLogger('ERROR') });

// One connection keeps the events in order.
const bus = new pg.Pool({ connectionString, max: 1, allowExitOnIdle: true });
const activities = createActivities({
  agent,
  store: postgresStore(new pg.Pool({ connectionString, allowExitOnIdle: true })),
  // NOTIFY takes 8,000 bytes, so it only says that there is news, and the listener loads it.
  onEvent: (event, conversationId) =>
    event.type === 'exchange_end' && bus.query("SELECT pg_notify('conversations', $1)", [conversationId]),
});

const worker = await Worker.create({
  connection: await NativeConnection.connect({ address }),
  taskQueue: 'agents',
  workflowsPath: fileURLToPath(new URL('workflows.ts', import.meta.url)),
  activities,
  stickyQueueScheduleToStartTimeout: '2s',
});
await worker.run();

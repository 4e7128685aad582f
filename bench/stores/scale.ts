// A process that measures SQLite, Temporal on PostgreSQL, and events for a workflow.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import pg from 'pg';
import { type Agent, createAgent, memoryStore } from 'turnchart';
import { postgresStore } from 'turnchart/postgres';
import { sqliteStore } from 'turnchart/sqlite';
import { createActivities, createConversationClient } from 'turnchart/temporal';
import { assign, createMachine } from 'xstate';
import { prompt } from '../cell/world.ts';
import { optionsFor } from '../contenders/turnchart.ts';
import { milliseconds, times } from '../harness/format.ts';
import { median } from '../harness/median.ts';
import { rateOf } from './throughput.ts';
import { type LoopOn, worldOf } from './workload.ts';

const [connectionString, address] = process.argv.slice(2);

const perSecond = async (loopOn: LoopOn): Promise<string> => (await rateOf(loopOn, 3, 50)).rate.toPrecision(3);

async function onSqlite(): Promise<string[]> {
  const folder = mkdtempSync(join(tmpdir(), 'turnchart-bench-'));
  const store = sqliteStore(join(folder, 'conversations.db'));
  const rate = await perSecond((world) => {
    const agent = createAgent({ ...optionsFor(world), store });
    return (conversationId) => agent.run(prompt, { conversationId });
  });
  store.close();
  rmSync(folder, { recursive: true });
  return ['Exchanges a second on SQLite', rate];
}

async function onTemporal(): Promise<string[]> {
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const shared = { store: postgresStore(new pg.Pool({ connectionString })), taskQueue: 'agents' };
  const agents = new Map<string, Agent>();
  const worker = await Worker.create({
    connection: await NativeConnection.connect({ address }),
    taskQueue: shared.taskQueue,
    workflowsPath: fileURLToPath(import.meta.resolve('turnchart/temporal/workflow')),
    activities: createActivities({ store: shared.store, agent: (id) => agents.get(id) as Agent }),
  });
  const client = new Client({ connection: await Connection.connect({ address }) });
  const conversations = createConversationClient({ ...shared, client });
  const loopOn: LoopOn = (world) => {
    const agent = createAgent(optionsFor(world)) as Agent;
    return async (id) => {
      agents.set(id, agent);
      await conversations.send(id, prompt);
      await conversations.whenIdle(id);
    };
  };
  return ['Exchanges a second through Temporal, on PostgreSQL', await worker.runUntil(() => perSecond(loopOn))];
}

async function events(): Promise<string[][]> {
  const machine = createMachine({
    context: { count: 0 },
    on: { add: { actions: assign({ count: ({ context }) => context.count + 1 }) } },
  });
  const agent = createAgent({ ...optionsFor(worldOf(1)), store: memoryStore(), workflow: { machine, governs: [] } });
  await agent.run(prompt, { conversationId: 'c' });
  const durations: number[] = [];
  for (let sent = 0; sent < 20_000; sent++) {
    const start = performance.now();
    if (!(await agent.sendEvent('c', { type: 'add' }, { id: `event-${sent}` })))
      throw new Error('An event was refused.');
    durations.push(performance.now() - start);
  }
  const [short, long] = [median(durations.slice(1800, 2000)), median(durations.slice(-200))];
  return [
    ['`sendEvent` after 2,000 events, in memory', milliseconds(short)],
    ['`sendEvent` after 20,000', `${milliseconds(long)}, ${times(long / short)}`],
  ];
}

const rows = [await onSqlite(), await onTemporal(), ...(await events())];
process.stdout.write(JSON.stringify(rows), () => process.exit(0));

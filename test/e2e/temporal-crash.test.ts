import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import pg from 'pg';
import { postgresStore } from 'turnchart/postgres';
import { createConversationClient } from 'turnchart/temporal';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startPostgres } from '../../examples/temporal/servers/postgres.ts';
import { startTemporal } from '../../examples/temporal/servers/temporal.ts';
import { editorAgent } from '../store/editor-agent.ts';
import { expectHonestResults, expectOnePrefix } from '../store/invariants.ts';
import { openStore } from '../store/open-store.ts';
import { newFolder } from '../store/scratch.ts';
import { readNotes } from '../store/witness.ts';
import { resultsIn, scripted } from '../support/agent.ts';

const IDS = Array.from({ length: 200 }, (_, n) => `conversation-${n}`);
const patiently = (attempt) => vi.waitFor(attempt, { timeout: 400_000, interval: 250 });

/** Gives the way to start a worker in a process of its own. */
async function workersFor(temporal, storeAddress, folder, workload = 'editor') {
  const workflowsPath = `${process.cwd()}/src/temporal/workflow.ts`;
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
  writeFileSync(join(folder, 'bundle.js'), code);
  return () => {
    const script = [
      '--import',
      'tsx',
      'test/store/temporal-worker.ts',
      temporal.address,
      storeAddress,
      folder,
      workload,
    ];
    const child = spawn(process.execPath, script, { stdio: ['ignore', 'ignore', 'inherit'] });
    const exited = once(child, 'exit');
    onTestFinished(() => void child.kill('SIGKILL'));
    return { kill: () => child.kill('SIGKILL') && exited };
  };
}

test('a governed refund is paid once when its worker is killed, and an event waits for its outcome', async () => {
  const folder = newFolder();
  const temporal = await startTemporal();
  onTestFinished(() => temporal.stop());
  const file = join(folder, 'store.db');
  const store = await openStore(file);
  const options = { client: temporal.client, store, taskQueue: 'agents', heartbeatTimeoutMs: 3000 };
  const conversations = createConversationClient(options);
  const startWorker = await workersFor(temporal, file, folder, 'refund');
  const payments = () => readFileSync(join(folder, 'ticket'), 'utf8');
  await conversations.send('ticket', 'Refund it');
  const first = startWorker();
  await patiently(payments);
  await first.kill();
  const isTaken = conversations.sendEvent('ticket', { type: 'settled' });
  startWorker();
  expect(await isTaken).toBe(true);
  expect(await conversations.whenIdle('ticket')).toMatchObject({
    last: { stopReason: 'end_turn' },
    workflow: { value: 'refunded' },
  });
  const changes = (await store.load('ticket')).filter(({ type }) => type === 'workflow_changed');
  expect(changes.slice(1).map(({ event }) => event.type)).toEqual(['refund', 'refund.unknown', 'settled']);
  expect(payments()).toBe('paid\n');
});

test('200 conversations on two workers outlast SIGKILLs and a PostgreSQL restart', { timeout: 480_000 }, async ({
  annotate,
}) => {
  const folder = newFolder();
  const postgres = await startPostgres();
  onTestFinished(() => postgres.stop());
  const temporal = await startTemporal();
  onTestFinished(() => temporal.stop());
  const pool = new pg.Pool({ connectionString: postgres.url });
  onTestFinished(() => pool.end());
  const store = postgresStore(pool);
  const conversations = createConversationClient({
    client: temporal.client,
    store,
    taskQueue: 'agents',
    heartbeatTimeoutMs: 5000,
  });
  const startWorker = await workersFor(temporal, postgres.url, folder);
  const workers = [startWorker(), startWorker()];

  /** A person who sends two messages, one of them twice, and approves what they are asked. */
  async function converse(id) {
    for (const [prompt, inputId] of [
      ['Fix it', 'first'],
      ['And again', 'second'],
      ['Fix it', 'first'],
    ])
      await patiently(() => conversations.send(id, prompt, { id: inputId }));
  }
  let isOver = false;
  onTestFinished(() => {
    isOver = true;
  });
  async function approveAll() {
    const approved = new Set();
    while (approved.size < IDS.length && !isOver) {
      await sleep(250);
      for (const { id } of await patiently(() => store.list({ status: 'suspended' }))) {
        const log = approved.has(id) ? [] : await patiently(() => store.load(id));
        if (!log.some(({ type }) => type === 'approval_requested')) continue;
        await patiently(() => conversations.approve(id, 'deploy'));
        approved.add(id);
      }
    }
  }
  /** Strikes by progress, not by the clock, so that each blow lands in the thick of it on any machine. */
  async function wreak() {
    const effects = () => IDS.flatMap((id) => readNotes(join(folder, id)).effects).length;
    for (const [blow, after] of [50, 180, 320, 450, 580].entries()) {
      await patiently(() => expect(effects()).toBeGreaterThan(after));
      if (blow === 2) await postgres.restart({ crash: true });
      else {
        expect(await workers.shift().kill()).toEqual([null, 'SIGKILL']);
        workers.push(startWorker());
      }
    }
  }
  await Promise.all([...IDS.map(converse), approveAll(), wreak()]);
  await Promise.all(IDS.map((id) => conversations.whenIdle(id)));

  const reader = editorAgent(scripted([]).api.client, store);
  let [takeovers, unknown] = [0, 0];
  for (const id of IDS) {
    const { messages, transcript, status } = await reader.load(id);
    const log = await store.load(id);
    const { effects, requests } = readNotes(join(folder, id));
    expect(status).toBe('idle');
    expect(transcript.filter(({ type }) => type === 'input').map(({ text }) => text)).toEqual(['Fix it', 'And again']);
    expect(log.filter(({ type }) => type === 'exchange_ended').map(({ stopReason }) => stopReason)).toEqual([
      'end_turn',
      'end_turn',
    ]);
    expect(resultsIn(messages)).toHaveLength(4);
    expectHonestResults(messages, effects);
    expectOnePrefix(requests);
    takeovers += log.filter(({ type }, n) => type === 'exchange_resumed' && log[n - 1].status === 'running').length;
    unknown += resultsIn(messages).filter(({ is_error }) => is_error).length;
  }
  expect(takeovers).toBeGreaterThan(0);
  await annotate(`${takeovers} Exchanges taken over in mid-run, ${unknown} unknown outcomes`);
});

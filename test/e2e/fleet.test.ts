import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { postgresStore } from 'turnchart/postgres';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startPostgres } from '../../examples/temporal/servers/postgres.ts';
import { editorAgent } from '../store/editor-agent.ts';
import { countOf } from '../store/invariants.ts';
import { newFolder } from '../store/scratch.ts';
import { slowLink } from '../store/slow-link.ts';
import { readNotes } from '../store/witness.ts';
import { resultsIn, scripted } from '../support/agent.ts';

const CONVERSATIONS = Number(process.env.TURNCHART_CONVERSATIONS ?? 40);
const LEASE_MS = Number(process.env.TURNCHART_LEASE_MS ?? 3000);
/** A result that is this fresh when its process is killed may not have reached the store. */
const IN_FLIGHT_MS = 1000;
const APPROVAL = [{ toolCallId: 'deploy', approved: true }];

/** Three servers behind a balancer that knows nothing of conversations. */
async function startFleet(url, folder) {
  const answers = new Map();
  let requests = 0;
  async function startServer() {
    const child = fork('test/store/fleet-server.ts', [url, folder, String(LEASE_MS)], {
      execArgv: ['--import', 'tsx'],
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    await once(child, 'message');
    child.on('message', ({ n, ...answer }) => answers.get(n)?.(answer));
    return child;
  }
  const servers = await Promise.all([0, 1, 2].map(startServer));
  return {
    servers,
    /** Asks one server after another until `isDone` likes an answer, as a client does after an error or a timeout. */
    async request(route, args, isDone = () => true) {
      for (;;) {
        const n = ++requests;
        const answer = await new Promise((resolve) => {
          answers.set(n, resolve);
          setTimeout(() => resolve({ error: 'timeout' }), 5000).unref();
          // A server that has just been killed refuses the request, and the client tries another.
          servers[n % servers.length].send({ n, route, args }, (error) => error && resolve({ error }));
        });
        if (!answer.error && isDone(answer.value)) return;
        await sleep(200);
      }
    },
    async replace(index, signal) {
      const exited = once(servers[index], 'exit');
      servers[index].kill(signal);
      await exited;
      servers[index] = await startServer();
    },
  };
}

test(`${CONVERSATIONS} conversations on three servers outlast kills, freezes, a deploy and a slow or restarted database`, {
  timeout: 180_000 + CONVERSATIONS * 1000,
}, async ({ annotate }) => {
  const folder = newFolder();
  const postgres = await startPostgres();
  onTestFinished(() => postgres.stop());
  const link = await slowLink(postgres.url);
  onTestFinished(() => link.close());
  const { servers, request, replace } = await startFleet(link.url, folder);
  const killedAt = new Map();
  const conversing = [];

  /** A person who posts twice, refreshes the page, steers, and clicks Approve twice. */
  async function converse(id) {
    const twice = (...rest) => Promise.all([request(...rest), request(...rest)]);
    const isAnswered = ({ stopReason }) => stopReason === 'end_turn';
    await twice('send', [id, 'Fix it']);
    await request('refresh', [id], ({ pending }) => pending === 1);
    await request('steer', [id, 'Be brief'], Boolean);
    await twice('refresh', [id, APPROVAL], isAnswered);
    await twice('send', [id, 'And again']);
    await request('refresh', [id], isAnswered);
  }

  /** The server that is running a tool at this moment. */
  const busyServer = (ids) =>
    vi.waitUntil(
      () => {
        const running = ids.map((id) => readNotes(join(folder, id))).find((n) => n.begun.length > n.finished.length);
        return servers.find(({ pid }) => pid === running?.begun.at(-1));
      },
      { timeout: 60_000, interval: 10 },
    );

  const BLOWS = [
    async (server) => {
      killedAt.set(server.pid, Date.now());
      await replace(servers.indexOf(server), 'SIGKILL');
    },
    async (server) => {
      server.kill('SIGSTOP');
      await sleep(LEASE_MS + 2500);
      server.kill('SIGCONT');
    },
    async (server) => {
      for (const step of [0, 1, 2].map((n) => (n + servers.indexOf(server)) % 3)) await replace(step, 'SIGTERM');
    },
    () => postgres.restart({ crash: true, whileDown: () => sleep(1500) }),
    async () => {
      link.latencyMs = 500;
      await Promise.all(conversing);
      link.latencyMs = 0;
    },
  ];
  const ids = Array.from({ length: CONVERSATIONS }, (_, n) => `conversation-${n}`);
  for (const [index, blow] of BLOWS.entries()) {
    const wave = ids.filter((_, n) => n % BLOWS.length === index);
    conversing.push(...wave.map((id, n) => sleep((1000 * n) / wave.length).then(() => converse(id))));
    // Long enough for the first of the wave to be in the thick of it.
    await sleep(400);
    await blow(await busyServer(wave));
  }
  await Promise.all(conversing);
  // One more Exchange, for the results that came after the last had ended.
  await Promise.all(
    ids.map(async (id) => {
      await request('send', [id, 'Thanks']);
      await request('refresh', [id], ({ stopReason }) => stopReason === 'end_turn');
    }),
  );

  const pool = new pg.Pool({ connectionString: postgres.url });
  onTestFinished(() => pool.end());
  const store = postgresStore(pool);
  const reader = editorAgent(scripted([]).api.client, store);
  const totals = { takeovers: 0, unknown: 0, late: 0 };
  for (const id of ids) {
    const { messages, transcript } = await reader.load(id);
    const log = await store.load(id);
    const { effects, finished } = readNotes(join(folder, id));
    const inputs = transcript.filter(({ type }) => type === 'input');
    const said = inputs.filter(({ actor }) => actor === 'user').map(({ text }) => text);
    expect(said, id).toEqual(['Fix it', 'Be brief', 'And again', 'Thanks']);
    for (const call of ['edit', 'deploy', 'edit_again'])
      expect(countOf(effects, call), `${id} ${call}`).toBeLessThan(2);
    for (const { call, pid, time } of finished) {
      if (time > (killedAt.get(pid) ?? Number.POSITIVE_INFINITY) - IN_FLIGHT_MS) continue;
      expect(JSON.stringify(messages), id).toContain(`"${call} done"`);
    }
    totals.takeovers += log.filter(
      ({ type }, n) => type === 'exchange_resumed' && log[n - 1].status === 'running',
    ).length;
    totals.unknown += resultsIn(messages).filter(({ is_error }) => is_error).length;
    totals.late += inputs.filter(({ source }) => source === 'late_result').length;
  }
  expect(totals.takeovers).toBeGreaterThan(0);
  await annotate(`${totals.takeovers} takeovers, ${totals.unknown} unknown outcomes, ${totals.late} late results`);
});

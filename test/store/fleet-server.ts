// One server of a fleet, as a host would write it: it keeps nothing of a conversation but the handles that are live.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fakeApi } from '../../src/testing/index.ts';
import { editorAgent } from './editor-agent.ts';
import { openStore } from './open-store.ts';
import { byTurn, TWO_EXCHANGES } from './scripts.ts';
import { note } from './witness.ts';

const [url, folder, leaseMs] = process.argv.slice(2);
const store = await openStore(url);
const live = new Set();
let isDraining = false;

function agentFor(id) {
  const path = join(folder, id);
  const work = async (effect) => {
    note(path, { effect, begun: process.pid });
    await sleep(300);
    note(path, { finished: { call: effect, pid: process.pid, time: Date.now() } });
  };
  return editorAgent(fakeApi(byTurn([...TWO_EXCHANGES, 'Bye.'])).client, store, work, { leaseMs: Number(leaseMs) });
}

function track(exchange) {
  live.add(exchange);
  exchange.result.catch(() => {}).then(() => live.delete(exchange));
  return exchange;
}

const summary = ({ stopReason, pendingApprovals }) => ({ stopReason, pending: pendingApprovals.length });

const ROUTES = {
  send: (id, prompt) =>
    track(agentFor(id).start(prompt, { conversationId: id, exchangeId: prompt })).accepted.catch((error) =>
      error.code === 'duplicate_exchange' ? undefined : Promise.reject(error),
    ),
  refresh: (id, decisions) => track(agentFor(id).resume(id, { decisions, onApproval: 'suspend' })).result.then(summary),
  async steer(id, prompt) {
    const request = new AbortController();
    const follower = agentFor(id).follow(id, { signal: request.signal });
    return follower.steer(prompt, { id: prompt }).finally(() => request.abort());
  },
};

process.on('message', async ({ n, route, args }) => {
  const answer = isDraining
    ? { error: 'draining' }
    : await ROUTES[route](...args).then(
        (value) => ({ value }),
        (error) => ({ error: error.code ?? String(error) }),
      );
  process.send({ n, ...answer });
});

process.on('SIGTERM', async () => {
  isDraining = true;
  for (const exchange of live) exchange.suspend();
  await Promise.allSettled(Array.from(live, ({ result }) => result));
  process.exit(0);
});

process.send({ isReady: true });
for (;;) {
  await sleep(1000);
  const orphans = await store.list({ status: 'running', orphaned: true }).catch(() => []);
  for (const { id } of isDraining ? [] : orphans) track(agentFor(id).resume(id));
}

import type { AddressInfo } from 'node:net';
import { parseArgs } from 'node:util';
import { sqliteStore } from 'turnchart/sqlite';
import { supportAgent } from './agent.ts';
import { chatApp } from './app.ts';
import { client } from './model.ts';
import { serveWithPage } from './serve.ts';

const { values } = parseArgs({
  options: { port: { type: 'string', default: '3000' }, db: { type: 'string', default: 'examples/chat/chat.db' } },
});
const store = sqliteStore(values.db);
const managerKey = crypto.randomUUID();
// A short lease, so that you need not wait long after a restart.
const agent = supportAgent(client, store).with({ leaseMs: 3000 });
const server = await serveWithPage(chatApp(agent, store, managerKey), Number(values.port));

// Goes on with each Exchange whose server has died. Every server can do this: one of them wins, and the rest follow.
setInterval(async () => {
  const orphans = await store.list({ status: 'running', orphaned: true }).catch(() => []);
  for (const { id } of orphans) agent.resume(id).result.catch(console.error);
}, 1000);

const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

console.log(`Customer: ${url}/\nManager:  ${url}/manager/${managerKey}`);
console.log('Ask for a refund, restart this server, then approve the refund as the manager.');

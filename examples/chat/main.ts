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
const server = await serveWithPage(chatApp(supportAgent(client, store), store, managerKey), Number(values.port));
const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

console.log(`Customer: ${url}/\nManager:  ${url}/manager/${managerKey}`);
console.log('Ask for a refund, restart this server, then approve the refund as the manager.');

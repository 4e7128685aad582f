// One of the servers. main.ts starts two, and each tells it the port that it got.
import { join } from 'node:path';
import { serve } from '@hono/node-server';
import { serveStatic } from '@hono/node-server/serve-static';
import { sqliteStore } from 'turnchart/sqlite';
import { supportAgent } from './agent.ts';
import { chatApp } from './app.ts';
import { client } from './model.ts';
import { Office } from './office.ts';
import { folderShop } from './shop.ts';

const { DATA = '', MANAGER_KEY = '' } = process.env;
if (!DATA || !MANAGER_KEY) throw new Error('Set DATA to a folder and MANAGER_KEY to a secret, or run main.ts.');

const store = sqliteStore(join(DATA, 'chat.db'));
// A short lease, so that you need not wait long after a crash.
const office = new Office(supportAgent(client, store).with({ leaseMs: 5000 }), store, folderShop(DATA));
const app = chatApp(office, MANAGER_KEY).use(serveStatic({ root: join(DATA, 'page') }));

serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0 }, ({ port }) => process.send?.(port));
setInterval(() => office.sweep().catch(console.error), 2000);
process.on('disconnect', () => process.exit());

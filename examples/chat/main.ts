// Builds the pages, and starts two servers on one database behind a round-robin proxy.
import { fork } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { build } from 'vite';
import { listenAsProxy } from './proxy.ts';

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
const { values } = parseArgs({
  options: { port: { type: 'string', default: '3000' }, data: { type: 'string', default: here('data') } },
});
const data = resolve(values.data);
mkdirSync(data, { recursive: true });

// It is kept, so that a manager's open page still works after a restart.
const keyFile = join(data, 'manager-key');
if (!existsSync(keyFile)) writeFileSync(keyFile, crypto.randomUUID(), { mode: 0o600 });
const managerKey = readFileSync(keyFile, 'utf8');

await build({ root: here('page'), logLevel: 'error', build: { outDir: join(data, 'page'), emptyOutDir: true } });

const ports: (number | undefined)[] = [];

/** Starts a server, and again whenever it dies. */
function startServer(index: number): Promise<void> {
  const server = fork(here('server.ts'), { env: { ...process.env, DATA: data, MANAGER_KEY: managerKey } });
  return new Promise((started, failed) => {
    server.once('message', (port) => {
      ports[index] = Number(port);
      console.log(`Server ${index + 1} is process ${server.pid}`);
      started();
    });
    server.once('exit', () => {
      if (ports[index] === undefined) return failed(new Error(`Server ${index + 1} did not start.`));
      ports[index] = undefined;
      return startServer(index);
    });
  });
}

await Promise.all([startServer(0), startServer(1)]);
let turn = 0;
const proxy = await listenAsProxy(Number(values.port), () => ports[turn++ % ports.length]);
const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;

console.log(`Customer: ${url}/\nManager:  ${url}/?manager=${managerKey}`);
console.log('Ask for a refund, kill a server or restart them all, then approve the refund as the manager.');

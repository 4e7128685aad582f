import { once } from 'node:events';
import type { Server } from 'node:http';
import { fileURLToPath } from 'node:url';
import { serve } from '@hono/node-server';
import { serveStatic } from '@hono/node-server/serve-static';
import type { Hono } from 'hono';
import { build } from 'vite';

/** Builds the page, and serves it with the app on loopback. */
export async function serveWithPage(app: Hono, port: number): Promise<Server> {
  const root = fileURLToPath(new URL('page', import.meta.url));
  await build({ root, logLevel: 'error' });
  app.use(serveStatic({ root: `${root}/dist` }));
  const server = serve({ fetch: app.fetch, hostname: '127.0.0.1', port }) as Server;
  await once(server, 'listening');
  return server;
}

import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type Anthropic from '@anthropic-ai/sdk';
import { createActor } from 'xstate';
import { type DeskEvent, deskOn } from './desk.ts';

/** What a request asks of the ticket: `POST /open`, `/withdraw`, `/approve/<id>` or `/deny/<id>`. */
function eventOf(path: string): DeskEvent | undefined {
  const [, type, toolCallId] = path.split('/');
  if (type === 'open' || type === 'withdraw') return { type };
  return (type === 'approve' || type === 'deny') && toolCallId ? { type, toolCallId } : undefined;
}

/** Serves one ticket on loopback. Each request is answered with where the ticket stands. */
export async function serve(client: Anthropic): Promise<{ url: string; close(): void }> {
  const ticket = createActor(deskOn(client)).start();
  const server = createServer(({ method, url = '' }, response) => {
    const event = method === 'POST' ? eventOf(url) : undefined;
    if (event) ticket.send(event);
    const { value: status, context } = ticket.getSnapshot();
    response.writeHead(method === 'GET' || event ? 200 : 404, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ status, waiting: context.waiting }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close() {
      ticket.stop();
      server.close().closeAllConnections();
    },
  };
}

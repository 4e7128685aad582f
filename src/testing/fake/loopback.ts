import type { IncomingMessage, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { nodeModule } from '../node-module.ts';

/** Serves a `fetch` function over real HTTP, on a free port of 127.0.0.1. */
export async function serveOnLoopback(handler: typeof fetch): Promise<{ url: string; close(): Promise<void> }> {
  const { createServer } = await nodeModule('node:http');
  const server = createServer((request, response) => {
    // A scripted connection failure or disconnect arrives here as a rejection.
    relay(handler, request, response).catch(() => response.destroy());
  });
  await new Promise<void>((resolve, reject) => server.once('error', reject).listen(0, '127.0.0.1', resolve));
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

async function relay(handler: typeof fetch, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const gone = new AbortController();
  response.once('close', () => gone.abort());
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  for await (const chunk of request) chunks.push(chunk);
  const answer = await handler(`http://127.0.0.1${request.url}`, {
    method: request.method,
    headers: request.headers as Record<string, string>,
    body: chunks.length ? new Blob(chunks) : undefined,
    signal: gone.signal,
  });
  response.writeHead(answer.status, Object.fromEntries(answer.headers)).flushHeaders();
  // Each chunk is flushed before the next is asked for, so that what precedes a gate or a disconnect has been sent.
  for await (const chunk of answer.body ?? []) await new Promise((resolve) => response.write(chunk, resolve));
  response.end();
}

import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import * as z from 'zod';
import { messageOf } from '../../src/thrown.ts';
import { pageDocument } from '../document.ts';
import type { Command, Reply } from '../protocol.ts';
import { builtFile } from './built.ts';
import { commandSchema } from './commands.ts';

const MAX_COMMAND_BYTES = 64 * 2 ** 10;

const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': "frame-ancestors 'none'",
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
};

export interface Routes {
  /** Takes over a response whose headers are sent. */
  feed(response: ServerResponse): void;
  command(command: Command): Promise<Reply>;
}

/** Serves the page on loopback, to a caller that has the token and comes from no other site. */
export async function serve(port: number, routes: Routes): Promise<{ url: string; close(): Promise<void> }> {
  const token = randomBytes(18).toString('base64url');

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const open = (status: number, type: string): ServerResponse =>
      response.writeHead(status, { ...HEADERS, 'content-type': `${type}; charset=utf-8` });
    const answer = (status: number, text: string): void => void open(status, 'text/plain').end(text);
    const [path, query] = (request.url ?? '').split('?');
    const refusal = refusalOf(request, new URLSearchParams(query).get('token') ?? '', token);
    if (refusal) return answer(403, refusal);
    switch (`${request.method} ${path}`) {
      case 'GET /':
        return loadPage().then(
          (page) => void open(200, 'text/html').end(page),
          (error) => answer(500, `The page is not built (${messageOf(error)}). Run \`npm run build\` in turnchart.`),
        );
      case 'GET /updates':
        return routes.feed(open(200, 'text/event-stream'));
      case 'POST /commands': {
        if (!(Number(request.headers['content-length']) <= MAX_COMMAND_BYTES))
          return answer(413, `A command needs a Content-Length of at most ${MAX_COMMAND_BYTES}.`);
        const { data, error } = commandSchema.safeParse(await json(request).catch(() => undefined));
        if (error) return answer(400, `That is not a command.\n${z.prettifyError(error)}`);
        return routes.command(data).then(
          (reply) => void open(200, 'application/json').end(JSON.stringify(reply)),
          (refused) => answer(409, messageOf(refused)),
        );
      }
      default:
        return answer(404, 'The inspector has no such page.');
    }
  }

  const server = createServer((request, response) => handle(request, response).catch(() => response.destroy()));
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((cause: unknown) => {
    throw new Error(`The inspector cannot listen on port ${port} (${messageOf(cause)}). Choose another, or none.`, {
      cause,
    });
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}

/** Host stops DNS rebinding, and Origin another site's script. Any port passes, since a tunnel may change it. */
function refusalOf(
  { headers: { host = '', origin } }: IncomingMessage,
  given: string,
  token: string,
): string | undefined {
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host)) return 'The inspector answers only to 127.0.0.1 and localhost.';
  if (origin !== undefined && origin !== `http://${host}`) return 'The inspector answers only to its own page.';
  if (timingSafeEqual(sha256(given), sha256(token))) return undefined;
  return 'The token is missing or wrong. Open the whole address that the inspector gave when it started.';
}

async function loadPage(): Promise<string> {
  const read = (file: string): Promise<string> => readFile(builtFile(`page/${file}`), 'utf8');
  const [code, style] = await Promise.all([read('page.js'), read('page.css')]);
  // Either of these would end the script element early, or keep it from ending.
  const script = code.replaceAll(/<(?=\/script|!--)/gi, '\\x3c');
  return pageDocument({ script, style, scriptHash: sha256(script).toString('base64') });
}

function sha256(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

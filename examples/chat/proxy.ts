import { once } from 'node:events';
import { createServer, request, type Server } from 'node:http';
import { pipeline } from 'node:stream';

/** Stands in for your load balancer. It has no sticky sessions: each request goes to the port that `next` gives. */
export async function listenAsProxy(port: number, next: () => number | undefined): Promise<Server> {
  const proxy = createServer((incoming, outgoing) => {
    const fail = (): unknown =>
      outgoing.headersSent
        ? outgoing.destroy()
        : outgoing.writeHead(502, { 'content-type': 'text/html' }).end('<h1>502 Bad Gateway</h1>');
    const { method, url: path, headers } = incoming;
    const target = next();
    if (target === undefined) return void fail();
    const forwarded = request({ host: '127.0.0.1', port: target, method, path, headers, agent: false }, (answer) =>
      pipeline(answer, outgoing.writeHead(answer.statusCode ?? 502, answer.headers), () => {}),
    );
    incoming.pipe(forwarded.on('error', fail));
    outgoing.on('close', () => forwarded.destroy());
  });
  await once(proxy.listen(port, '127.0.0.1'), 'listening');
  return proxy;
}

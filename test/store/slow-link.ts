import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** A relay on loopback to the database at `url`, whose round trip can be made longer. */
export async function slowLink(url) {
  const target = new URL(url);
  const sockets = new Set();
  const link = { latencyMs: 0 };
  const pass = (from, to) => {
    let sent = Promise.resolve();
    const inOrder = (act) => {
      const due = link.latencyMs > 0 && new Promise((resolve) => setTimeout(resolve, link.latencyMs / 2));
      sent = Promise.all([sent, due]).then(act);
    };
    sockets.add(from.setNoDelay());
    from.on('data', (chunk) => inOrder(() => to.write(chunk)));
    from.on('close', () => inOrder(() => sockets.delete(from) && to.end()));
    from.on('error', () => {});
  };
  const server = createServer((client) => {
    const database = connect(Number(target.port), target.hostname);
    pass(client, database);
    pass(database, client);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return Object.assign(link, {
    url: Object.assign(new URL(url), { port: server.address().port }).href,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  });
}

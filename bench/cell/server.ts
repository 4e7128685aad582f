// Plays one workload over loopback HTTP. It has a process of its own, so that its CPU is charged to no contender.
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { REPLY_HEADERS } from './replies.ts';
import { scriptOf } from './workload.ts';

const script = scriptOf(JSON.parse(process.argv[2] ?? ''));

const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
  request.resume().on('end', async () => {
    response.writeHead(200, REPLY_HEADERS);
    for (const chunk of script.replyTo(Number(request.url?.slice(1)))) {
      if (typeof chunk === 'number') await sleep(chunk);
      else response.write(chunk);
    }
    response.end();
  });
});
server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }, () =>
  process.send?.((server.address() as AddressInfo).port),
);
process.on('disconnect', () => process.exit());

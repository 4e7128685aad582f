import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { findFreePort } from './free-port.ts';

export interface TestTemporal {
  address: string;
  client: Client;
  stop(): Promise<void>;
}

/** Starts Temporal's development server on loopback, with its data in memory. `settings` is its dynamic config. */
export async function startTemporal(settings: Record<string, number> = {}): Promise<TestTemporal> {
  const port = await findFreePort();
  const address = `127.0.0.1:${port}`;
  const config = Object.entries(settings).flatMap(([key, value]) => ['--dynamic-config-value', `${key}=${value}`]);
  const flags = ['--headless', '--ip', '127.0.0.1', '--port', String(port), '--log-level', 'never', ...config];
  const server = spawn('temporal', ['server', 'start-dev', ...flags], { stdio: ['ignore', 'ignore', 'inherit'] });
  await once(server, 'spawn').catch((cause) => {
    throw new Error('This needs the `temporal` command on PATH. conda-forge has it as temporalio-cli.', { cause });
  });
  const exited = once(server, 'exit');

  const connection = Connection.lazy({ address });
  const isUp = () =>
    connection.workflowService.describeNamespace({ namespace: 'default' }).then(
      () => true,
      () => false,
    );
  while (!(await isUp())) {
    if (server.exitCode !== null) throw new Error(`Temporal did not start: it exited with ${server.exitCode}.`);
    await sleep(100);
  }
  return {
    address,
    client: new Client({ connection }),
    async stop() {
      await connection.close();
      server.kill('SIGKILL');
      await exited;
    },
  };
}

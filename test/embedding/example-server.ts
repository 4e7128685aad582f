import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { stripVTControlCharacters } from 'node:util';
import { expect, onTestFinished, vi } from 'vitest';

/** Runs `npm run example:<name>` until it prints `ready`. `kill` ends it as a crash would. */
export async function startExample(name, args, ready) {
  const child = spawn('npm', ['run', `example:${name}`, '--', ...args], { detached: true });
  const closed = once(child, 'close');
  let isKilled = false;
  const server = {
    output: '',
    async kill() {
      if (!isKilled && child.exitCode === null) process.kill(-child.pid, 'SIGKILL');
      isKilled = true;
      await closed;
    },
  };
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (data) => {
      server.output += stripVTControlCharacters(String(data));
    });
  onTestFinished(server.kill);
  await vi.waitFor(() => expect(server.output).toMatch(ready), { timeout: 90_000 });
  return server;
}

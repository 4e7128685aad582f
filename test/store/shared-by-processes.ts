import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test, vi } from 'vitest';

export const record = (text) => ({ v: 1, type: 'note', status: 'idle' as const, text });

/** Runs `body` in a process of its own, with `store` opened only when `go` is called. */
export async function spawnWriter(target, body, { imports = '', limits = '' } = {}) {
  const script = `
    import { openStore } from './test/store/open-store.ts';
    ${imports}
    const [, target] = process.argv;
    const record = (text) => ({ v: 1, type: 'note', status: 'idle', text });
    console.log('ready');
    for await (const _ of process.stdin);
    const store = await openStore(target);
    ${body}`;
  const node = [process.execPath, '--import', 'tsx', '--input-type=module', '-e', script, target];
  const child = spawn('sh', ['-c', `${limits} exec "$@"`, 'sh', ...node], { stdio: ['pipe', 'pipe', 'inherit'] });
  onTestFinished(() => void child.kill('SIGKILL'));
  const closed = once(child, 'close');
  const output = createInterface(child.stdout);
  await Promise.race([once(output, 'line'), closed]);
  const lines = [];
  output.on('line', (line) => lines.push(line));
  return { child, lines, closed, go: () => child.stdin.end() };
}

/** What a database's driver owes to several processes. `create` gives the target of an empty one. */
export function driverProcessSuite(create, read) {
  test('start together on an empty database, and each position has exactly one winner', async () => {
    const target = await create();
    const body = `
      for (let length = 0; length < 400; length += 2) {
        await store.append('a', length, [record(process.pid), record(process.pid)]).then(
          () => console.log(String(length)),
          (error) => { if (error.name !== 'StoreConflictError') throw error; },
        );
        await store.load('a');
      }`;
    const writers = await Promise.all(Array.from({ length: 4 }, () => spawnWriter(target, body)));
    for (const writer of writers) writer.go();
    for (const writer of writers) expect(await writer.closed).toEqual([0, null]);
    const wins = writers.flatMap(({ child, lines }) => lines.map((line) => [Number(line), child.pid]));
    const expected = wins.sort(([a], [b]) => a - b).flatMap(([, pid]) => [record(pid), record(pid)]);
    expect(expected).toHaveLength(400);
    expect(await read(target).load('a')).toEqual(expected);
  });

  test('lose no acknowledged append to SIGKILL, and leave none in part', async () => {
    const target = await create();
    const body = `
      for (let length = 0; ; length += 3) {
        await store.append(String(process.pid), length, [0, 1, 2].map(record));
        console.log(String(length + 3));
      }`;
    for (let round = 0; round < 3; round++) {
      const { child, lines, closed, go } = await spawnWriter(target, body);
      go();
      await vi.waitUntil(() => lines.length > 10, { timeout: 60_000, interval: 5 });
      child.kill('SIGKILL');
      await closed;
      const { length } = await read(target).load(String(child.pid));
      expect(length).toBeGreaterThanOrEqual(Number(lines.at(-1)));
      expect(length % 3).toBe(0);
    }
  });
}

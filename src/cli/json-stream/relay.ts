import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { extname } from 'node:path';
import type { Duplex } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { exitCodeOf, untilStopped } from '../process.ts';

/** The worker's descriptors. The control pipe carries an exit code to stop with, and closes if this process dies. */
export const PIPES = { protocol: 3, control: 4 } as const;

/**
 * Runs the agent in a worker process whose stdout is our stderr and whose stdin is empty. Patching `process.stdout`
 * would not stop a logger that writes to descriptor 1, or a tool's subprocess that inherits it.
 */
export async function relay(args: string[]): Promise<number> {
  const worker = fileURLToPath(new URL(`./worker${extname(import.meta.url)}`, import.meta.url));
  const stopped = untilStopped();
  const child = spawn(process.execPath, [...process.execArgv, worker, ...args], {
    stdio: ['ignore', 2, 2, 'pipe', 'pipe'],
  });
  const protocol = child.stdio[PIPES.protocol] as Duplex;
  const control = child.stdio[PIPES.control] as Duplex;
  // A pipe breaks only when the worker has gone, and its exit says why.
  for (const pipe of [protocol, control]) pipe.on('error', () => {});
  process.stdin.pipe(protocol).pipe(process.stdout);
  process.stdout.on('error', () => protocol.resume());
  stopped.addEventListener('abort', () => control.write(Uint8Array.of(stopped.reason)));
  const [code, signal] = await once(child, 'close');
  return code ?? exitCodeOf(signal);
}

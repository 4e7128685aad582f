import { type ChildProcess, type ForkOptions, fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Cell } from '../cell/main.ts';
import type { Workload } from '../cell/workload.ts';
import { benchFolder } from './install.ts';

/** Nothing is inherited, so no contender can find a key, a proxy or a tracing endpoint. */
export const environment = {
  HOME: benchFolder,
  NODE_ENV: 'production',
  ANTHROPIC_OPEN_TELEMETRY: 'false',
  OTEL_SDK_DISABLED: 'true',
  OPENAI_AGENTS_DISABLE_TRACING: '1',
  LANGSMITH_TRACING: 'false',
  // With callbacks in the background, LangChain loses streamed text when many Exchanges run at once.
  LANGCHAIN_CALLBACKS_BACKGROUND: 'false',
};

/** A cell's figure, or `Infinity` if it ran out of time. */
export type Figure = number;

function start(file: string, argument: object, options: ForkOptions = {}): ChildProcess {
  const settings = { env: environment, execArgv: ['--expose-gc'], ...options };
  return fork(join(benchFolder, 'cell', file), [JSON.stringify(argument)], settings);
}

/** Runs `use` while a server plays the workload over loopback HTTP. */
export async function withServer<T>(workload: Workload, use: (port: number) => Promise<T>): Promise<T> {
  const server = start('server.ts', workload);
  try {
    const [port] = await once(server, 'message');
    return await use(port);
  } finally {
    server.kill();
  }
}

/** Measures a cell in a fresh process. Throws if it crashes, or cannot prove its work. */
export async function measure(cell: Cell, timeoutSeconds: number): Promise<Figure> {
  const child = start('main.ts', cell, {
    stdio: ['ignore', 'inherit', 'pipe', 'ipc'],
    timeout: timeoutSeconds * 1000,
    killSignal: 'SIGKILL',
  });
  let figure: unknown;
  child.on('message', (message) => {
    figure = message;
  });
  const [errors] = await Promise.all([child.stderr && text(child.stderr), once(child, 'close')]);
  if (typeof figure === 'number') return figure;
  if (child.killed) return Number.POSITIVE_INFINITY;
  throw new Error(`${cell.entrant} failed:\n${errors?.slice(0, 3000)}`);
}

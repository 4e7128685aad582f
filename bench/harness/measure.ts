import { type ChildProcess, type ForkOptions, fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Cell } from '../cell/main.ts';
import { median } from '../cell/median.ts';
import type { Workload } from '../cell/workload.ts';
import { amount } from './format.ts';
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

/** A cell's figure, `Infinity` if it ran out of time, or `NaN` if it crashed or could not prove its work. */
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

/** Measures a cell in a fresh process. A failure is reported and fails the command, but the other cells still run. */
export async function measure(cell: Cell, timeoutSeconds: number): Promise<Figure> {
  const scratch = mkdtempSync(join(tmpdir(), 'turnchart-bench-'));
  const child = start('main.ts', cell, {
    cwd: scratch,
    stdio: ['ignore', 'inherit', 'pipe', 'ipc'],
    timeout: timeoutSeconds * 1000,
    killSignal: 'SIGKILL',
  });
  let figure: unknown;
  child.on('message', (message) => {
    figure = message;
  });
  const [errors] = await Promise.all([child.stderr && text(child.stderr), once(child, 'close')]);
  rmSync(scratch, { recursive: true });
  if (typeof figure === 'number') return figure;
  if (child.killed) return Number.POSITIVE_INFINITY;
  console.error(`${cell.entrant} failed:\n${errors?.slice(0, 3000)}`);
  process.exitCode = 1;
  return Number.NaN;
}

/** The median of several rounds. What failed or ran out of time is not tried again. */
export async function overRounds(rounds: number, take: () => Promise<Figure>): Promise<Figure> {
  const figures: Figure[] = [];
  while (figures.length < rounds && figures.every(Number.isFinite)) figures.push(await take());
  return median(figures);
}

/** Has `run` write a profile under this name, and says where it is. */
export async function profileAs(name: string, run: (file: string) => Promise<Figure>): Promise<string> {
  const file = resolve(`${name}.cpuprofile`);
  const figure = await run(file);
  if (!Number.isFinite(figure)) throw new Error(`There is no profile, because the cell ${amount(figure, 'cpu')}.`);
  return `${amount(figure, 'cpu')} for each Exchange under the profiler: ${file}`;
}

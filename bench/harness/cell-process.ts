import { type ChildProcess, type ForkOptions, fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Cell, Readings } from '../cell/main.ts';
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

export function forkFile(file: string, argument: object, options: ForkOptions = {}): ChildProcess {
  const settings = { env: environment, execArgv: ['--expose-gc'], ...options };
  return fork(join(benchFolder, 'cell', file), [JSON.stringify(argument)], settings);
}

/** A cell's process. If it fails, that is reported and fails the command, but the other cells go on. */
export class CellProcess {
  readonly #child: ChildProcess;
  readonly #timeoutMs: number;
  readonly #closed: Promise<void>;
  readonly #ready: Promise<unknown>;
  #failure: Figure | undefined;

  constructor(cell: Cell, timeoutSeconds: number) {
    const scratch = mkdtempSync(join(tmpdir(), 'turnchart-bench-'));
    const child = forkFile('main.ts', cell, { cwd: scratch, stdio: ['ignore', 'inherit', 'pipe', 'ipc'] });
    this.#child = child;
    this.#timeoutMs = timeoutSeconds * 1000;
    this.#closed = Promise.all([child.stderr && text(child.stderr), once(child, 'close')]).then(([errors]) => {
      rmSync(scratch, { recursive: true });
      if (child.killed) return;
      console.error(`${cell.entrant} failed:\n${errors?.slice(0, 3000)}`);
      process.exitCode = 1;
      this.#failure = Number.NaN;
    });
    this.#ready = this.#answer();
  }

  /** Takes one reading, or gives nothing once the process has failed or run out of time. */
  async read<Name extends keyof Readings>(
    name: Name,
    ...[argument]: Parameters<Readings[Name]>
  ): Promise<Awaited<ReturnType<Readings[Name]>> | undefined> {
    await this.#ready;
    if (this.#failure !== undefined) return undefined;
    this.#child.send({ name, argument });
    return (await this.#answer()) as Awaited<ReturnType<Readings[Name]>>;
  }

  /** Has the cell prove its work, and ends it. Gives the figure that stands for its failure, if it had one. */
  async finish(): Promise<Figure | undefined> {
    await this.read('prove');
    this.#child.kill('SIGKILL');
    await this.#closed;
    return this.#failure;
  }

  async #answer(): Promise<unknown> {
    const timer = setTimeout(() => {
      this.#failure = Number.POSITIVE_INFINITY;
      this.#child.kill('SIGKILL');
    }, this.#timeoutMs);
    const messages = await Promise.race([once(this.#child, 'message'), this.#closed]);
    clearTimeout(timer);
    return messages ? messages[0].value : undefined;
  }
}

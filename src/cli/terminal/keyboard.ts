import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Screen } from './screen.ts';

const TYPE_AHEAD_MS = 50;

/** Puts questions to the person at the terminal, one at a time. */
export class Keyboard {
  readonly #screen: Screen;
  #asking: Promise<unknown> = Promise.resolve();

  constructor(screen: Screen) {
    this.#screen = screen;
  }

  /** False with no terminal, and after Ctrl-D. */
  get isThere(): boolean {
    return Boolean(process.stdin.isTTY && process.stderr.isTTY && process.stdin.readable);
  }

  /** Gives the line that was typed, or nothing if the input ended or the signal fired first. */
  ask(question: string, signal: AbortSignal): Promise<string | undefined> {
    const answer = this.#asking.then(async () => {
      if (this.isThere && !signal.aborted) await dropTypeAhead();
      return this.isThere && !signal.aborted ? this.#screen.ask(question, () => readLine(signal)) : undefined;
    });
    this.#asking = answer;
    return answer;
  }
}

/** Keys that were pressed before the question was shown are no answer to it. */
async function dropTypeAhead(): Promise<void> {
  const { stdin } = process;
  // In raw mode the terminal hands Ctrl-C over as a character.
  const drop = (keys: Buffer): unknown => keys.includes('\x03') && process.kill(process.pid, 'SIGINT');
  stdin.setRawMode(true).on('data', drop).resume();
  await sleep(TYPE_AHEAD_MS);
  stdin.setRawMode(false).off('data', drop).pause();
}

async function readLine(signal: AbortSignal): Promise<string | undefined> {
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  try {
    for await (const line of lines) return line.trim();
    process.stderr.write('\n');
    return undefined;
  } finally {
    lines.close();
  }
}

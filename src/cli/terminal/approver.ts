import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { OnApproval } from '../../index.ts';
import { spelledOut } from '../../printable.ts';
import { NOBODY_TO_ASK } from '../wording.ts';
import type { Screen } from './screen.ts';

const TYPE_AHEAD_MS = 50;

/** Asks at the terminal. Without one it waits for the inspector's page if there is one, and otherwise denies. */
export function approverFor(screen: Screen, isInspected: boolean): OnApproval {
  const hasTerminal = process.stdin.isTTY && process.stderr.isTTY;
  let asking: Promise<unknown> = Promise.resolve();
  return async ({ name, input }, { signal }) => {
    if (hasTerminal && process.stdin.readable) {
      // A question that the page has answered may still be closing.
      const answer = asking.then(() =>
        ask(screen, `? ${name} needs approval for this input:\n${spelledOut(JSON.stringify(input, null, 2))}`, signal),
      );
      asking = answer;
      return /^y(es)?$/i.test(await answer) || { approved: false, reason: 'The user declined.' };
    }
    if (!isInspected) {
      screen.note(`? ${name} needs approval, and there is no terminal to ask at.`, 'yellow');
      return { approved: false, reason: NOBODY_TO_ASK };
    }
    screen.note(`? ${name} waits for approval in the inspector.`, 'yellow');
    return new Promise((resolve) => signal.addEventListener('abort', () => resolve(false)));
  };
}

async function ask(screen: Screen, request: string, signal: AbortSignal): Promise<string> {
  await dropTypeAhead();
  return signal.aborted ? '' : screen.ask(`${request}\nAllow it? [y/N] `, () => readLine(signal));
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

async function readLine(signal: AbortSignal): Promise<string> {
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  try {
    for await (const line of lines) return line.trim();
    process.stderr.write('\n');
    return '';
  } finally {
    lines.close();
  }
}
